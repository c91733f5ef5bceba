// The controls, and what they choose.

const [search, confident, most, status] = ["search", "confident", "most", "status"].map((id) =>
  document.getElementById(id),
);
let chosen = null;

// Edges come best first. The chosen node shows all of its own, wherever the slider stands.
function draw() {
  const passing = report.edges.filter((edge) => edge.confident || !confident.checked);
  const links = passing.filter((edge) => !isLoop(edge));
  const shown = links.filter(
    (edge, rank) => rank < most.valueAsNumber || edge.source === chosen || edge.target === chosen,
  );
  const matches = matching(search.value);
  drawGraph([...shown, ...passing.filter(isLoop)], chosen, matches);
  const missed = search.value.trim() && !matches.length ? "No gene has that name. " : "";
  status.value = `${missed}${shown.length} of ${links.length} ${confident.checked ? "confident " : ""}edges`;
  document.getElementById("details").replaceChildren(...detailsOf(chosen, passing));
  document.getElementById("gene-fit").replaceChildren(...fitOf(chosen));
}

const plain = (text) => text.trim().toLowerCase();

function matching(text) {
  const found = (index) => plain(report.nodes[index].name).includes(plain(text));
  return plain(text) ? [...report.nodes.keys()].filter(found) : [];
}

// A whole name wins over longer ones that hold it, and one in the same case over the rest.
search.addEventListener("input", () => {
  const matches = matching(search.value);
  const named = (form) => matches.find((i) => form(report.nodes[i].name) === form(search.value));
  chosen = named(String) ?? named(plain) ?? (matches.length === 1 ? matches[0] : null);
  draw();
});

document.addEventListener("click", ({ target }) => {
  const node = target.closest("[data-node]");
  if (!node && target !== graph) return;
  chosen = node ? Number(node.dataset.node) : null;
  search.value = "";
  draw();
});

confident.addEventListener("input", draw);
most.addEventListener("input", draw);

most.max = Math.min(report.edges.filter((edge) => !isLoop(edge)).length, 10 * report.usualEdges);
most.value = report.usualEdges;
document.getElementById("names").append(...report.nodes.map(({ name }) => html("option", { value: name })));
setUpGraph();
draw();
