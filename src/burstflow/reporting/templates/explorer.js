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
  document.getElementById("details").replaceChildren(...detailsOf(chosen, passing, confident.checked));
  document.getElementById("gene-predictions").replaceChildren(...predictionsOf(chosen));
  document.getElementById("gene-fit").replaceChildren(...fitOf(chosen));
  if (chosen !== null) bringIntoFrame(chosen);
}

// Each choice is an entry of the browser's history, so Back and reloading keep the gene.
function choose(index, place = location.href) {
  if (index !== null && index !== chosen) history.pushState({ chosen: index }, "", place);
  else history.replaceState({ chosen: index }, "", place);
  chosen = index;
  draw();
}

// A link to a section makes an entry with no state, which keeps the present choice.
function restore() {
  if (history.state) chosen = history.state.chosen in report.nodes ? history.state.chosen : null;
  choose(chosen);
}

function activate(event) {
  const node = event.target.closest("[data-node]");
  if (!node && event.target !== graph) return;
  event.preventDefault();
  search.value = "";
  const place = node?.getAttribute("href");
  choose(node ? Number(node.dataset.node) : null, place ?? undefined);
  if (!place) return;
  // The link may have been in the panel that was just replaced, so the focus needs a new home.
  document.querySelector(place).scrollIntoView();
  document.querySelector(`${place} h3`).focus();
}

function matching(text) {
  const found = (index) => plain(report.nodes[index].name).includes(plain(text));
  return plain(text) ? [...report.nodes.keys()].filter(found) : [];
}

// A whole name wins over longer ones that hold it, and one in the same case over the rest.
search.addEventListener("input", () => {
  const matches = matching(search.value);
  const named = (form) => matches.find((i) => form(report.nodes[i].name) === form(search.value));
  const index = named(String) ?? named(plain) ?? (matches.length === 1 ? matches[0] : null);
  // Half a name is no choice, so it must not overwrite the gene before it in the history.
  if (index !== null) return choose(index);
  chosen = null;
  draw();
});

document.addEventListener("click", activate);
graph.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && activate(event));
window.addEventListener("popstate", restore);
confident.addEventListener("input", draw);
most.addEventListener("input", draw);

most.max = Math.min(report.edges.filter((edge) => !isLoop(edge)).length, 10 * report.usualEdges);
most.value = report.usualEdges;
document.getElementById("names").append(...report.nodes.map(({ name }) => html("option", { value: name })));
document.getElementById("graph-key").append(imageButtons("network", () => imageOf(graph.parentElement)));
setUpGraph();
restore();
