// One gene's fit: its mean over time, and its counts at each time.

const SOURCES = ["data", "mixture", "simulation"];

// An empty chart, and the function that places a point in it.
function chartOf(title, [width, height], [first, last], top, xTicks, yTicks) {
  const [left, right, upper, lower] = [34, width - 12, 22, height - 20];
  const place = (x, y) => [
    left + ((x - first) / (last - first)) * (right - left),
    lower - (y / top) * (lower - upper),
  ];
  const text = ([x, y], anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
  const chart = svg(
    "svg",
    { class: "chart", width, height, role: "img" },
    text([left, 13], "start", title),
    svg("path", { class: "axis", d: `M${left},${upper}V${lower}H${right}` }),
    ...xTicks.map(([x, words]) => text([place(x, 0)[0], lower + 14], "middle", words)),
    ...yTicks.map(([y, words]) => text([left - 4, place(first, y)[1] + 4], "end", words)),
  );
  return [chart, place];
}

// The ticks that are at least one of these parts of the axis past the one before.
function spaced(ticks, parts) {
  const room = (ticks.at(-1)[0] - ticks[0][0]) / parts;
  const kept = [ticks[0]];
  for (const tick of ticks) if (tick[0] - kept.at(-1)[0] >= room) kept.push(tick);
  return kept;
}

function profileChart({ sources }) {
  const { times } = report;
  const bound = ({ mean, spread }, side) => mean.map((m, i) => Math.max(m + side * spread[i], 0));
  const top = Math.max(0.1, ...SOURCES.flatMap((name) => bound(sources[name], 1)));
  const [chart, place] = chartOf(
    `Mean log1p count ± SD, by time (${report.unit})`,
    [340, 240],
    [times[0], times.at(-1)],
    top,
    spaced(times.map((time) => [time, brief(time, 4)]), 7),
    [0, top / 2, top].map((y) => [Number(brief(y, 2)), brief(y, 2)]),
  );
  const along = (values) => values.map((value, index) => place(times[index], value));
  for (const name of SOURCES) {
    const band = [...along(bound(sources[name], 1)), ...along(bound(sources[name], -1)).reverse()];
    if (name !== "mixture") chart.append(svg("path", { class: `area ${name}`, d: pathThrough(band) }));
    chart.append(svg("path", { class: `line ${name}`, d: pathThrough(along(sources[name].mean)) }));
  }
  return chart;
}

function histogramChart({ sources, bins }, time) {
  const top = Math.max(...SOURCES.flatMap((name) => sources[name].shares[time]));
  const [chart, place] = chartOf(
    report.histogramTimes[time],
    [176, 120],
    [0, bins.length - 1],
    top,
    spaced(bins.slice(0, -1).map((count, bin) => [bin + 0.5, String(count)]), 5),
    [[top, `${Math.round(100 * top)}%`]],
  );
  for (const name of SOURCES) {
    const shares = sources[name].shares[time];
    const steps = shares.flatMap((share, bin) => [place(bin, share), place(bin + 1, share)]);
    const d = pathThrough([place(0, 0), ...steps, place(bins.length - 1, 0)]);
    chart.append(svg("path", { class: `${name === "data" ? "area" : "line"} ${name}`, d }));
  }
  return chart;
}

function fitOf(index) {
  const gene = report.genes[index];
  if (!gene) return [];
  const strokes = { data: "■", mixture: "┈", simulation: "╌" };
  const histograms = report.histogramTimes.map((_, time) => histogramChart(gene, time));
  const charts = html("div", { class: "charts" }, profileChart(gene), html("div", { class: "histograms" }, ...histograms));
  const title = `Fit of ${report.nodes[index].name}`;
  return [
    html("h3", { tabindex: -1 }, title),
    html(
      "p",
      { class: "key" },
      ...SOURCES.map((name) => html("span", { class: name }, `${strokes[name]} ${name}`)),
      html("span", {}, "The small panels give the share of cells by count, at each time."),
      imageButtons(title, () => imageOf(charts)),
    ),
    charts,
  ];
}
