// The SQL box of `sillage ui`. A row that has a time and a thread leads to the timeline.
/* global address, button, byId, element, leadsTo, nameOf, setNote, show */
/* exported SqlBox */

const SQL_EXAMPLES = [
  ["Tables", "SELECT * FROM tables"],
  ["Slowest calls", "SELECT name, duration, begin, tid FROM calls ORDER BY duration DESC LIMIT 50"],
  ["Events by thread", "SELECT tid, name, count(*) AS n FROM events GROUP BY 1, 2 ORDER BY n DESC"],
];

class SqlBox {
  /**
   * @param {Timeline} timeline
   * @param {Selector} selector
   */
  constructor(timeline, selector) {
    Object.assign(this, { selector, source: timeline.source, start: BigInt(timeline.overview.start) });
    const box = byId("sql-text");
    const submit = (text) => {
      this.text = null;
      address.go({ sql: text });
      this.show();
    };
    box.placeholder = SQL_EXAMPLES[1][1];
    box.onkeydown = (press) => {
      if (press.key === "Enter" && (press.ctrlKey || press.metaKey)) {
        submit(box.value || box.placeholder);
      }
    };
    byId("sql-run").onclick = () =>
      (this.isRunning ? this.stop() : submit(box.value || box.placeholder));
    for (const [title, text] of SQL_EXAMPLES) button(byId("sql-examples"), title, () => submit(text));
  }

  /** @param {boolean} isRunning */
  setRunning(isRunning) {
    this.isRunning = isRunning;
    byId("sql-run").textContent = isRunning ? "Stop" : "Run";
    setNote("sql-note", [isRunning && "Running…"]);
  }

  stop() {
    this.source.cancel("sql");
    this.setRunning(false);
  }

  /** Does nothing if it has that result already. */
  async show() {
    if (this.text === address.get("sql")) return;
    this.text = byId("sql-text").value = address.get("sql");
    byId("sql-rows").textContent = "";
    byId("sql-error").hidden = true;
    this.stop();
    if (!this.text) return;

    const began = performance.now();
    this.setRunning(true);
    try {
      const result = await this.source.ask("sql", { text: this.text }, "sql");
      this.setRunning(false);
      this.addTable(result);
      setNote("sql-note", [
        `${result.hasMore ? "The first " : ""}${show.count(result.rows.length)} ${
          result.rows.length === 1 ? "row" : "rows"}, in ${
          show.duration((performance.now() - began) * 1e6)}.`,
        result.hasMore && "For all, use `sillage query`.",
        ...result.caveats,
      ]);
    } catch (error) {
      this.setRunning(false);
      Object.assign(byId("sql-error"), { textContent: error.message, hidden: false });
    }
  }

  /** @param {{columns: string[], rows: {integer?: string, value?: *}[][]}} result */
  addTable({ columns, rows }) {
    const head = element(element(byId("sql-rows"), "thead"), "tr");
    const body = element(byId("sql-rows"), "tbody");
    const isNumber = (cell) => cell && (cell.integer || typeof cell.value === "number");
    const classes = columns.map((column, i) => (rows.some((row) => isNumber(row[i])) ? "number" : ""));
    columns.forEach((column, i) => element(head, "th", column, classes[i]));
    for (const cells of rows) {
      const row = element(body, "tr");
      cells.forEach(({ integer, value }, i) => element(row, "td",
        integer || (typeof value === "string" ? value : JSON.stringify(value)),
        value === null ? `${classes[i]} faint` : classes[i]));
      this.link(row, (column) => cells[columns.indexOf(column)] || {});
    }
  }

  /**
   * @param {HTMLElement} row
   * @param {function(string): {integer?: string, value?: *}} cell by the name of its column
   */
  link(row, cell) {
    const time = cell("begin").integer || cell("time").integer;
    const thread = cell("task").integer || cell("tid").integer;
    if (!time || !thread) return;
    const instance = {
      thread: Number(thread),
      begin: Number(BigInt(time) - this.start),
      length: Number(cell("duration").integer || 0),
    };
    const name = cell("begin").integer && cell("name").value ? nameOf(`${cell("name").value}`) : null;
    leadsTo(row, () => this.selector.goTo(instance, name));
  }
}
