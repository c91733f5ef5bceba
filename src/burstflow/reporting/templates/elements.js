// The page's numbers, and builders of elements. Strings go in as text nodes, never as markup.

const report = JSON.parse(document.getElementById("explorer-data").textContent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
const signOf = (edge) => (edge.weight > 0 ? "activation" : "repression");
const isLoop = (edge) => edge.source === edge.target;
const pathThrough = (points) => "M" + points.map((point) => point.join(",")).join("L");
const plain = (text) => text.trim().toLowerCase();
const brief = (value, digits) => String(Number(value.toPrecision(digits)));
const note = (text) => html("p", { class: "note" }, text);
const nodeLink = (index) => html("a", { href: "#explorer", "data-node": index }, report.nodes[index].name);

function signed(value, digits = 1) {
  const rounded = Number(value.toFixed(digits));
  return (rounded > 0 ? "+" : "") + rounded.toFixed(digits);
}
