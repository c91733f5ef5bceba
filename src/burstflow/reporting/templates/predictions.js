// The approximate predictions: one gene's in its panel, and all of them ranked for a cell type.

const KINDS = { ko: "Knock-out", oe: "Over-expression" };
const TYPES_NAMED = 2;
const points = (share) => signed(100 * share, 0);
const logChange = (change) => signed(change, 2);
const bestFirst = (a, b) => b.clear - a.clear || Math.abs(b.mean) - Math.abs(a.mean);
const timeOf = ({ time }) => `${brief(time, 4)}\u00a0${report.unit}`;

function predictionTable({ node, kind, effects: [shift, ...shares], genes }) {
  const row = (label, effect, format) =>
    html(
      "tr",
      {},
      html("td", {}, ...label),
      html("td", {}, html(effect.clear ? "b" : "span", {}, format(effect.mean))),
      html("td", {}, `${format(effect.lower)} to ${format(effect.upper)}`),
    );
  const types = shares
    .map((effect, index) => ({ ...effect, name: report.cellTypes[index] }))
    .filter(({ mean }) => Math.abs(mean) >= 0.005)
    .sort(bestFirst);
  const rows = [
    ...types.slice(0, TYPES_NAMED).map((type) => row([`${type.name} (%), ${timeOf(type)}`], type, points)),
    ...genes.map((gene) => row([nodeLink(gene.node), `, ${timeOf(shift)}`], gene, logChange)),
  ];
  return panelTable(`prediction-${kind}`, [`${KINDS[kind]} of ${report.nodes[node].name}`, "Change", "90% interval"], rows, [
    !rows.length && "It changes no other gene.",
  ]);
}

function predictionsOf(index) {
  const own = report.predictions.filter(({ node }) => node === index);
  const key = "Approximate predictions. Genes change in mean log1p count, and clear effects are bold.";
  const caution = report.calibrated ? "" : " With no calibration, the intervals are too narrow.";
  return own.length ? [...own.map(predictionTable), note(key + caution)] : [];
}

// The first effect is the shift in all genes, and the others are in the cell types' shares.
function ranking(effect) {
  const rows = report.predictions.map((one) => ({ ...one, ...one.effects[effect] })).sort(bestFirst);
  const [scale, digits] = effect ? [100, 0] : [1, 2];
  const number = (title, key) => ({
    title,
    value: (row) => Number((scale * row[key]).toFixed(3)),
    show: (value) => signed(value, digits),
  });
  const columns = [
    { title: "Gene", value: ({ node }) => report.nodes[node].name, show: (_, { node }) => nodeLink(node) },
    { title: "Perturbation", value: ({ kind }) => KINDS[kind] },
    number(effect ? "Change (points)" : "Shift", "mean"),
    number("Lower", "lower"),
    number("Upper", "upper"),
    { title: `Time (${report.unit})`, value: ({ time }) => time },
    { title: "Clear", value: ({ clear }) => (clear ? "yes" : "no") },
  ];
  const basis = effect
    ? `the change in the share of ${report.cellTypes[effect - 1]}, in percentage points`
    : "the length of the shift in the other genes' mean log1p counts";
  return [note(`Ranked by ${basis}, with clear effects first.`), ...dataTable("perturbations", columns, rows)];
}

const rankedFor = document.getElementById("ranked-for");
if (rankedFor) {
  const update = () => document.getElementById("ranking").replaceChildren(...ranking(rankedFor.selectedIndex));
  rankedFor.append(...["any change in the genes", ...report.cellTypes].map((name) => html("option", {}, name)));
  rankedFor.selectedIndex = report.cellTypes.indexOf(report.target) + 1;
  rankedFor.addEventListener("input", update);
  update();
}
