// The list of events, and the search that narrows it.
/* global address, byId, clamp, element, leadsTo, setNote, show, showFailure, splitSearch */
/* exported EventLog, showField */

const SEARCH_DELAY = 200;
const EVENTS_IN_STEP = 200;

/**
 * A boolean is only its label, and an enumeration has its number too.
 * @param {Field} field
 */
function showField({ type, value }) {
  if (type === "text") return JSON.stringify(value);
  return value.replace(/\b(true|false) \([01]\)/g, "$1");
}

class EventLog {
  /**
   * @param {Timeline} timeline
   * @param {Selector} selector
   */
  constructor(timeline, selector) {
    Object.assign(this, { timeline, selector, source: timeline.source, body: byId("log-rows") });
    const box = byId("search");
    const submit = () => {
      clearTimeout(this.timer);
      const change = address.get("search") && box.value ? "drift" : "go";
      address[change](box.value ? { search: box.value, tab: "log", from: null } : { search: null });
    };
    box.oninput = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(submit, SEARCH_DELAY);
    };
    box.onkeydown = (press) => {
      if (press.key !== "Enter") return;
      submit();
      this.step(press.shiftKey ? -1 : 1);
    };
    byId("log-more").onclick = () => (this.loading = this.loadMore());
    byId("log-from").onclick = () =>
      address.go({ from: address.get("from") ? null : [Math.max(timeline.begin, 1)] });
    this.explainThinning(timeline.overview);
  }

  /** @param {{thinned?: Array[]}} overview */
  explainThinning({ thinned = [] }) {
    const kinds = thinned.map(([name, kept, seen]) =>
      `${name} (${show.count(kept)} of ${show.count(seen)})`);
    this.isThinned = kinds.length > 0;
    setNote("log-thinned", [this.isThinned && `Summarised: this file has a random share of ${
      kinds.join(", ")}. \`sillage ui\` searches all events.`]);
  }

  /** Does nothing if it has that list already. */
  show() {
    const [begin, end] = address.numbers("stretch") || [-1, Number.MAX_SAFE_INTEGER];
    const from = Math.max(begin, ...address.numbers("from") || []);
    const search = { ...splitSearch(address.get("search")), begin: from, end };
    if (JSON.stringify(search) === JSON.stringify(this.search)) return;
    if (byId("search").value !== address.get("search")) byId("search").value = address.get("search");
    byId("log-from").textContent = address.get("from") ? "List from the start" : "List from the view";
    Object.assign(this, { search, next: {}, current: -1 });
    this.body.textContent = "";
    this.timeline.found = [];
    this.timeline.paintSoon();
    this.loading = this.loadMore();
  }

  async loadMore() {
    const { search, body, timeline } = this;
    const aim = body.rows.length + EVENTS_IN_STEP;
    const isSearch = Boolean(search.words || search.filter);
    byId("log-more").hidden = true;
    try {
      while (this.next && body.rows.length < aim) {
        const share = Math.floor((100 * (this.next.reached || 0)) / timeline.duration);
        setNote("log-note", [`Searching, at ${share}% of the trace…`]);
        const { events, next } = await this.source.events({ ...search, ...this.next });
        if (search !== this.search) return;
        this.next = next;
        events.forEach((event) => this.addRow(event));
        if (isSearch) timeline.found.push(...events.map(({ time }) => time));
        timeline.paintSoon();
      }
    } catch (error) {
      setNote("log-note", [error.message.split("\n")[0]]);
      return;
    }
    byId("log-more").hidden = !this.next;
    setNote("log-note", [
      `${this.next ? "The first " : ""}${show.count(body.rows.length)} ${
        body.rows.length === 1 ? "event" : "events"}${isSearch ? " found" : ""}${
        address.get("from") ? ` from ${show.time(search.begin)}` : ""}.`,
      !body.rows.length && /[=<>]\s*[a-z]/i.test(search.filter) &&
        "In a filter, a text goes in quotes, and a boolean or an enumeration is its number.",
      this.isThinned && "This file does not have all: see below.",
    ]);
  }

  /** @param {TraceEvent} event */
  addRow(event) {
    const row = element(this.body, "tr");
    const fields = event.fields.map((field) => `${field.name} = ${showField(field)}`).join(", ");
    element(row, "td", show.time(event.time).slice(0, -2), "number");
    element(row, "td", this.timeline.layout.labelOfThread(event.thread), "faint");
    element(row, "td", event.name);
    element(row, "td", [event.call, fields].filter(Boolean).join("  "));
    leadsTo(row, () => {
      this.current = row.sectionRowIndex;
      this.selector.goToEvent(event).catch(showFailure);
    });
  }

  /** @param {number} direction */
  async step(direction) {
    this.show();
    if (!this.body.rows[this.current + direction]) await this.loading;
    if (this.current + direction === this.body.rows.length && this.next) {
      await (this.loading = this.loadMore());
    }
    const row = this.body.rows[clamp(this.current + direction, 0, this.body.rows.length - 1)];
    if (!row) return;
    row.scrollIntoView({ block: "nearest" });
    row.click();
  }
}
