// The network as boxes and arrows. The boxes were placed beforehand, and never move.

const graph = document.getElementById("graph");
const heaviest = Math.max(...report.edges.map((edge) => Math.abs(edge.weight)));
const edgeLayer = svg("g", {});
const boxes = report.nodes.map(boxOf);

function boxOf({ name, x, y, width }, index) {
  const height = report.boxHeight;
  return svg(
    "g",
    { "data-node": index, tabindex: 0, role: "button", transform: `translate(${x} ${y})` },
    svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 4 }),
    svg("text", {}, name),
  );
}

function setUpGraph() {
  const margin = report.boxHeight;
  const xs = report.nodes.flatMap(({ x, width }) => [x - width / 2, x + width / 2]);
  const ys = report.nodes.map(({ y }) => y);
  const [left, top] = [xs, ys].map((values) => Math.min(...values) - margin);
  const [width, height] = [Math.max(...xs) + margin - left, Math.max(...ys) + margin - top];
  graph.setAttribute("viewBox", [left, top, width, height].join(" "));
  // A large network scrolls before its names become too small, and a small one is not blown up.
  Object.assign(graph.style, { minWidth: `${0.9 * width}px`, maxWidth: `${1.6 * width}px` });
  graph.append(edgeLayer, ...boxes);
}

// On a narrow screen the network is wider than its frame.
function bringIntoFrame(index) {
  const frame = graph.parentElement;
  const [box, view] = [boxes[index], frame].map((element) => element.getBoundingClientRect());
  if (box.left < view.left || box.right > view.right) {
    frame.scrollLeft += (box.left + box.right - view.left - view.right) / 2;
  }
}

// Where the line from a box's centre towards a point leaves the box.
function rim({ x, y, width }, [towardsX, towardsY], gap) {
  const [dx, dy] = [towardsX - x, towardsY - y];
  const share = Math.min((width / 2 + gap) / Math.abs(dx), (report.boxHeight / 2 + gap) / Math.abs(dy));
  return [x + share * dx, y + share * dy];
}

function arrowOf(edge, aside) {
  const [from, to] = [report.nodes[edge.source], report.nodes[edge.target]];
  const bend = [
    (from.x + to.x) / 2 + edge.bend * (to.y - from.y),
    (from.y + to.y) / 2 - edge.bend * (to.x - from.x),
  ];
  const [start, end] = [rim(from, bend, 0), rim(to, bend, edge.weight > 0 ? 6 : 3)];
  const degrees = (Math.atan2(to.y - bend[1], to.x - bend[0]) * 180) / Math.PI;
  return svg(
    "g",
    {
      class: classes({ edge: true, [signOf(edge)]: true, doubtful: !edge.supported, aside }),
      "stroke-width": 0.6 + (1.6 * Math.abs(edge.weight)) / heaviest,
    },
    svg("path", { class: "shaft", d: `M${start}Q${bend} ${end}` }),
    svg("path", {
      class: "head",
      d: edge.weight > 0 ? "M-1,-2.6L5,0L-1,2.6Z" : "M0,-4V4",
      transform: `translate(${end}) rotate(${degrees})`,
    }),
  );
}

// With a node chosen, everything that does not touch it fades.
function drawGraph(edges, chosen, matches) {
  const inFocus = (edge) => chosen === null || edge.source === chosen || edge.target === chosen;
  const links = edges.filter((edge) => !isLoop(edge));
  const joined = new Set(links.filter(inFocus).flatMap((edge) => [edge.source, edge.target]));
  const loops = new Map(edges.filter((e) => isLoop(e) && e.supported).map((e) => [e.source, signOf(e)]));
  edgeLayer.replaceChildren(...links.map((edge) => arrowOf(edge, !inFocus(edge))).reverse());
  boxes.forEach((box, index) => {
    const [gene, match] = [report.genes[index], matches.includes(index)];
    const flags = {
      node: true,
      stimulus: !gene,
      failed: gene && !gene.reproduced,
      unknown: report.nodes[index].unknown,
      [loops.get(index)]: loops.has(index),
      chosen: index === chosen,
      match,
      aside: index !== chosen && !match && !joined.has(index),
    };
    box.setAttribute("class", classes(flags));
  });
}
