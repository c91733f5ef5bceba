// The panel beside the network: one node's regulators and targets.

// An interval says only that the models agree, so one that leaves out zero needs a word.
function whyNotConfident(edge) {
  if (edge.confident || !(edge.lower * edge.upper > 0)) return null;
  if (edge.stability < report.settledStability) {
    return `not confident: it is sizeable in only ${Math.round(100 * edge.stability)}% of the models`;
  }
  return edge.alternatives ? "not confident" : "not confident: in simulations, edges like it were often false";
}

// An edge's row, and under it any remarks.
function edgeRows(edge, end) {
  const remarks = [
    edge.in_prior && "in the prior",
    whyNotConfident(edge),
    edge.alternatives && `the source could be ${edge.alternatives.replaceAll(";", ",")}`,
  ].filter(Boolean).join("; ");
  const chance = edge.probability?.toFixed(2);
  const row = html(
    "tr",
    {},
    html("td", {}, nodeLink(edge[end])),
    html("td", { class: signOf(edge) }, signed(edge.weight)),
    report.calibrated && html("td", {}, `${signed(edge.lower)} to ${signed(edge.upper)}`),
    report.calibrated && html("td", {}, edge.confident ? html("b", {}, chance) : chance),
  );
  const remark = html("td", { class: "note remark", colspan: 4 }, remarks);
  return remarks ? [row, html("tr", {}, remark)] : [row];
}

function panelTable(id, [title, ...headings], rows, notes) {
  const head = html("tr", {}, html("th", {}, title), ...headings.map((text) => html("th", { class: "note" }, text)));
  return html("div", { id, class: "edges" }, html("table", {}, head, ...rows), ...notes.filter(Boolean).map(note));
}

function edgeTable(title, edges, end, ifNone, nSmall) {
  return panelTable(
    title.toLowerCase(),
    [`${title} (${edges.length})`, "Weight", ...(report.calibrated ? ["90% interval", "Probability"] : [])],
    edges.flatMap((edge) => edgeRows(edge, end)),
    [!edges.length && ifNone, nSmall && `Small weights that are not listed: ${nSmall}.`],
  );
}

function geneFacts(gene) {
  const fit = gene.reproduced ? "Reproduced" : "Not reproduced, so do not trust its edges";
  const hours = (value) => `${brief(value, 2)}\u00a0h`;
  const link = html("a", { href: "#gene-fit" }, "See its fit.");
  return [
    html("p", { class: gene.reproduced ? "" : "warning" }, fit, ". ", link),
    note(
      `Half-lives: mRNA ${hours(gene.mrna_half_life)}, protein ${hours(gene.protein_half_life)}. ` +
        `Why it is here: ${gene.reason}.`,
    ),
  ];
}

function detailsOf(index, edges, onlyConfident) {
  if (index === null) {
    return [note("Click a gene, or find it by name, to see its regulators, targets, predictions and fit.")];
  }
  const [node, gene] = [report.nodes[index], report.genes[index]];
  const none = onlyConfident ? "None is confident." : "None has a sizeable weight.";
  const whyUnknown = node.nonRegulator
    ? "Unknown: it is not a regulator in this fit. Name it in --regulators, and fit again."
    : "Unknown: it varies too little to estimate its targets.";
  const into = edges.filter((edge) => edge.target === index);
  const out = edges.filter((edge) => edge.source === index && !isLoop(edge));
  return [
    html("h3", { tabindex: -1 }, node.name),
    ...(gene ? [...geneFacts(gene), edgeTable("Regulators", into, "source", none, node.smallIn)] : []),
    edgeTable("Targets", out, "target", node.unknown ? whyUnknown : none, node.smallOut),
  ];
}
