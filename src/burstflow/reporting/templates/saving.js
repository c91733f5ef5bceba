// Saving tables as CSV, and figures as SVG and PNG.

const PNG_SCALE = 3;
// A drawing takes its look from the page's style sheet, so a saved copy needs these written in.
const DRAWN_STYLES = [
  "fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-opacity", "opacity",
  "font-family", "font-size", "font-style", "text-anchor", "dominant-baseline",
];

const download = (name, href) => html("a", { download: name, href }).click();
const dataUrl = (type, text) => `data:${type};charset=utf-8,${encodeURIComponent(text)}`;

function button(label, description, action) {
  const element = html("button", { type: "button", "aria-label": `${label}: ${description}` }, label);
  element.addEventListener("click", action);
  return element;
}

// A spreadsheet would run text that starts like a formula, so it gets an apostrophe.
function csvField(value) {
  const text = String(value ?? "");
  const isFormula = /^[=+\-@\t\r]/.test(text) && Number.isNaN(Number(text));
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

const csvButton = (name, rowsOf) =>
  button("Save as CSV", name, () => {
    const lines = rowsOf().map((row) => row.map(csvField).join(",") + "\r\n");
    // The byte order mark tells Excel that the text is UTF-8.
    download(`${name}.csv`, URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" })));
  });

const textOfTable = (table) =>
  [...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent.trim()));

function styledCopy(drawing) {
  const copy = drawing.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  drawing.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of DRAWN_STYLES) copies[index].setAttribute(name, style.getPropertyValue(name));
  });
  copy.removeAttribute("style");
  return copy;
}

// The drawings in an element as one image, arranged as they are on the screen.
function imageOf(element) {
  const drawings = [...element.querySelectorAll("svg")];
  const frames = drawings.map((drawing) => drawing.getBoundingClientRect());
  const [left, top] = ["left", "top"].map((side) => Math.min(...frames.map((frame) => frame[side])));
  const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...frames.map((frame) => frame[side])));
  const placed = frames.map(({ x, y, width, height }, index) =>
    fill(styledCopy(drawings[index]), { x: x - left, y: y - top, width, height }, []),
  );
  const size = { width: right - left, height: bottom - top };
  const whole = svg("svg", size, svg("rect", { ...size, fill: "white" }), ...placed);
  return dataUrl("image/svg+xml", new XMLSerializer().serializeToString(whole));
}

async function asPng(source) {
  const image = html("img", { src: source });
  await image.decode();
  const [width, height] = [PNG_SCALE * image.naturalWidth, PNG_SCALE * image.naturalHeight];
  const canvas = html("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return URL.createObjectURL(await new Promise((resolve) => canvas.toBlob(resolve)));
}

const imageButtons = (name, sourceOf) =>
  html(
    "span",
    { class: "saving" },
    button("SVG", name, () => download(`${name}.svg`, sourceOf())),
    button("PNG", name, async () => download(`${name}.png`, await asPng(sourceOf()))),
  );

for (const figure of document.querySelectorAll("figure")) {
  const image = figure.querySelector("img");
  figure.querySelector("figcaption").append(imageButtons(image.alt, () => image.src));
}
for (const table of document.querySelectorAll("table[id]")) {
  table.closest(".scroll").after(csvButton(table.id, () => textOfTable(table)));
}
