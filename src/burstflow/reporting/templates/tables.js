// Long tables that can be searched, sorted and saved.

const ROWS_AT_ONCE = 100;
const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);

// Each column has a title and a row's value, and may say how to show that value.
// Every word of the search must be in one of the row's texts.
function dataTable(name, columns, rows) {
  const query = html("input", { type: "search", autocomplete: "off" });
  const [body, count] = [html("tbody", {}), html("output", { class: "note" })];
  const texts = rows.map((row) =>
    plain(columns.map(({ value }) => value(row)).filter((value) => typeof value === "string").join(" ")),
  );
  let order = [...rows.keys()];
  let limit = ROWS_AT_ONCE;

  function found() {
    const words = plain(query.value).split(/\s+/);
    return order.filter((index) => words.every((word) => texts[index].includes(word))).map((index) => rows[index]);
  }

  function update() {
    const matches = found();
    const cells = (row) => columns.map(({ value, show = String }) => html("td", {}, show(value(row), row)));
    body.replaceChildren(...matches.slice(0, limit).map((row) => html("tr", {}, ...cells(row))));
    count.value = `${Math.min(limit, matches.length)} of ${matches.length.toLocaleString("en")} rows`;
    more.hidden = matches.length <= limit;
  }

  function headingOf({ title, value }) {
    const sort = () => {
      const isAscending = heading.ariaSort === "descending";
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = isAscending ? "ascending" : "descending";
      const values = rows.map(value);
      order = [...rows.keys()].sort((a, b) => (isAscending ? 1 : -1) * compare(values[a], values[b]));
      update();
    };
    const heading = html("th", {}, button(title, "sort", sort));
    return heading;
  }

  const headings = columns.map(headingOf);
  const more = button("Show more", name, () => {
    limit += 5 * ROWS_AT_ONCE;
    update();
  });
  const save = csvButton(name, () => [
    columns.map(({ title }) => title),
    ...found().map((row) => columns.map(({ value }) => value(row))),
  ]);
  query.addEventListener("input", update);
  update();
  return [
    html("div", { class: "controls" }, html("label", {}, "Search ", query), count, more, save),
    html("div", { class: "scroll short" }, html("table", {}, html("thead", {}, html("tr", {}, ...headings)), body)),
  ];
}

function edgeList() {
  const { pairs } = report;
  const end = (title, nodes) => ({
    title,
    value: (row) => report.nodes[nodes[row]].name,
    show: (_, row) => nodeLink(nodes[row]),
  });
  const number = (title, values) => values && { title, value: (row) => values[row], show: (x) => x.toFixed(2) };
  const columns = [
    end("Source", pairs.source),
    end("Target", pairs.target),
    number("Weight", pairs.weight),
    number("Lower", pairs.lower),
    number("Upper", pairs.upper),
    number("Score", pairs.score),
    number("Probability", pairs.probability),
  ];
  return dataTable("edges", columns.filter(Boolean), [...pairs.source.keys()]);
}

document.getElementById("edge-list").append(...edgeList());
