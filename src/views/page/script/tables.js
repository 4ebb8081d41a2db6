// The tables of totals, whose rows lead to their longest instance.
/* global address, addChoices, addSwatch, button, byId, element, hasWords, leadsTo, setNote, show */
/* exported Tables */

const TABLE_ROWS_SHOWN = 200;
const LONG_CELL = 60;
const COLOURED_TABLES = ["spans", "functions", "syscalls", "slowest"];

class Tables {
  /** @param {Selector} selector */
  constructor(selector) {
    this.selector = selector;
    byId("table-search").oninput = (input) => address.drift({ find: input.target.value });
    byId("table-more").onclick = () => this.showMore();
  }

  /** @param {{tables: object[]}} findings */
  show(findings) {
    // The counts of events come first in the data, and say the least about time.
    const tables = [...findings.tables].sort((a, b) => (a.key === "events") - (b.key === "events"));
    const table = tables.find(({ key }) => key === address.get("table")) || tables[0];
    addChoices(byId("table-choice"), tables, table, (key) => address.go({ table: key, sort: null }));
    byId("table-search").value = address.get("find");
    const hadFocus = byId("table").contains(document.activeElement);
    byId("table").textContent = "";
    this.table = table || { columns: [], rows: [], rowCount: 0 };
    this.rows = this.table.rows.filter(({ cells }) =>
      hasWords(cells.filter((cell) => typeof cell === "string").join(" "), address.get("find")));
    this.addHead(element(element(byId("table"), "thead"), "tr"), hadFocus);
    this.body = element(byId("table"), "tbody");
    this.showMore();
  }

  /**
   * @param {HTMLElement} head
   * @param {boolean} takesFocus
   */
  addHead(head, takesFocus) {
    const { columns } = this.table;
    const sorted = Math.max(columns.findIndex(({ key }) => key === address.get("sort")), 0);
    columns.forEach(({ key, title, type }, i) => {
      const cell = element(head, "th", "", type === "text" ? "" : "number");
      const link = button(cell, title, () => address.drift({ sort: key }), "link");
      if (i !== sorted) return;
      const sign = type === "text" || type === "time" ? 1 : -1;
      if (address.get("sort")) {
        this.rows.sort(({ cells: a }, { cells: b }) =>
          sign * (type === "text" ? (a[i] || "").localeCompare(b[i] || "") : a[i] - b[i]));
      }
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      if (takesFocus) link.focus();
      this.shareOf = (cells, column) => column === i && sign < 0 && cells[i] / this.rows[0].cells[i];
    });
  }

  /** @param {{cells: Array, name?: Name, instance: ?Instance}} row */
  destinationOf({ cells, name, instance }) {
    const time = cells[this.table.columns.findIndex(({ type }) => type === "time")];
    if (instance) return () => this.selector.goTo(instance, name);
    if (Number.isFinite(time)) return () => this.selector.goToTime(time);
    if (name && this.table.key === "events") return () => address.go({ tab: "log", search: name.text });
    return name && (() => this.selector.selectName(name));
  }

  showMore() {
    const { body, rows, table } = this;
    for (const row of rows.slice(body.rows.length, body.rows.length + TABLE_ROWS_SHOWN)) {
      const line = element(body, "tr");
      table.columns.forEach(({ key, type }, i) => {
        const value = row.cells[i];
        const cell = element(line, "td", value === null ? "" : show[type](value),
          type === "text" ? "" : "number");
        const share = this.shareOf(row.cells, i);
        if (share) cell.style.setProperty("--share", `${100 * share}%`);
        cell.classList.toggle("share", Boolean(share));
        cell.classList.toggle("leads", Boolean(row.instance) && (key === "max" || key === "duration"));
        cell.classList.toggle("faint", key === "source");
        if (type === "text" && value && value.length > LONG_CELL) {
          element(Object.assign(cell, { title: value, textContent: "" }), "span", value, "long");
        }
        if (key === "name" && row.name && COLOURED_TABLES.includes(table.key)) {
          addSwatch(cell, row.name.text);
        }
      });
      if (this.destinationOf(row)) leadsTo(line, this.destinationOf(row));
    }
    byId("table-more").hidden = body.rows.length === rows.length;
    setNote("table-note", [
      !rows.length && "There is nothing to list.",
      table.rows.length < table.rowCount &&
        `The page has the first ${show.count(table.rows.length)} of ${
        show.count(table.rowCount)} rows. For all, use: sillage report --top=all`,
    ]);
  }
}
