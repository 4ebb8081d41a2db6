// The tables of totals, the histograms and the event log.
/* global data, byId, element, show, showTooltip, hideTooltip, setNote */
/* exported addTable, startHistograms, startLog */

const HISTOGRAMS_SHOWN = 12;
const LOG_ROWS_SHOWN = 200;

/**
 * @param {{key: string, title: string, columns: {title: string, type: string}[],
 *          rows: Array<Array<?(number|string)>>, rowCount: number}} table
 */
function addTable({ key, title, columns, rows, rowCount }) {
  const section = element(byId("tables"), "section");
  section.id = `table-${key}`;
  element(element(section, "div", "", "heading"), "h2", title);
  const table = element(element(section, "div", "", "panel"), "table");
  const head = element(element(table, "thead"), "tr");
  const body = element(table, "tbody");
  const classOf = (column) => (column.type === "text" ? "" : "number");
  const fill = () => {
    body.textContent = "";
    for (const row of rows) {
      const line = element(body, "tr");
      columns.forEach((column, i) =>
        element(line, "td", row[i] === null ? "" : show[column.type](row[i]), classOf(column)));
    }
  };

  columns.forEach((column, i) => {
    const cell = element(head, "th", column.title, classOf(column));
    const isText = column.type === "text";
    cell.onclick = () => {
      rows.sort((a, b) => (isText ? (a[i] || "").localeCompare(b[i] || "") : b[i] - a[i]));
      for (const other of head.children) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", isText ? "ascending" : "descending");
      fill();
    };
  });
  fill();
  if (rows.length < rowCount) {
    element(section, "p", `The first ${show.count(rows.length)} of ${show.count(rowCount)} rows. ` +
      "For all, use: sillage report --top=all", "note");
  }
}

/** @param {{name: number, edges: number[], counts: number[], marks: number[]}} histogram */
function addHistogram({ name, edges, counts, marks }) {
  const figure = element(byId("histograms"), "figure");
  element(figure, "figcaption", data.names[name]).title = data.names[name];
  element(figure, "div", `median ${show.duration(marks[0])}, 99% ${show.duration(marks[1])}`, "hint");
  const bars = element(figure, "div", "", "bars");
  const tallest = Math.log1p(Math.max(...counts));
  counts.forEach((count, i) => {
    const bar = element(bars, "div");
    bar.style.height = `${(100 * Math.log1p(count)) / tallest}%`;
    bar.onmousemove = (pointer) => showTooltip(pointer, [
      show.count(count), `from ${show.duration(edges[i])} to ${show.duration(edges[i + 1])}`]);
  });
  bars.onmouseleave = hideTooltip;
  const axis = element(figure, "div", "", "axis");
  element(axis, "span", show.duration(edges[0]));
  element(axis, "span", show.duration(edges[counts.length]));
}

/**
 * Calls back now, and at each change of a search box, with a test for all of its words.
 * @param {string} id
 * @param {function(function(string): boolean): void} update
 */
function onSearch(id, update) {
  const box = byId(id);
  box.oninput = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    update((text) => words.every((word) => text.toLowerCase().includes(word)));
  };
  box.oninput();
}

function startHistograms() {
  byId("latencies").hidden = !data.histograms.length;
  onSearch("latencies-search", (matches) => {
    const found = data.histograms.filter((histogram) => matches(data.names[histogram.name]));
    byId("histograms").textContent = "";
    found.slice(0, HISTOGRAMS_SHOWN).forEach(addHistogram);
    setNote("latencies-note", [
      "Both axes are logarithmic.",
      found.length > HISTOGRAMS_SHOWN && `Search to see the other ${found.length - HISTOGRAMS_SHOWN}.`,
      data.histograms.length < data.histogramCount &&
        `The page has the ${data.histograms.length} that took the most time, of ${
          show.count(data.histogramCount)}.`,
    ]);
  });
}

/** @param {function(number): void} reveal shows a moment in the timeline */
function startLog(reveal) {
  const events = data.log.map(([time, thread, name, fields]) => {
    const cells = [data.threads[thread], data.names[name], fields];
    return { time, cells, text: cells.join(" ") };
  });
  let found = [];
  const showMore = () => {
    const body = byId("log-rows");
    for (const event of found.slice(body.rows.length, body.rows.length + LOG_ROWS_SHOWN)) {
      const line = element(body, "tr");
      element(line, "td", (event.time / 1e9).toFixed(9), "number");
      for (const cell of event.cells) element(line, "td", cell);
      line.onclick = () => reveal(event.time);
    }
    byId("log-more").hidden = body.rows.length === found.length;
    setNote("log-note", [
      `Showing ${show.count(body.rows.length)} of ${show.count(found.length)}.`,
      events.length < data.eventCount &&
        `Summarised: the page has ${show.count(events.length)} of ${show.count(data.eventCount)} ` +
        "events, with the commonest kinds thinned evenly. To search all, use: sillage view",
    ]);
  };
  byId("log-more").onclick = showMore;
  onSearch("log-search", (matches) => {
    found = events.filter((event) => matches(event.text));
    byId("log-rows").textContent = "";
    showMore();
  });
}
