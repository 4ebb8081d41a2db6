// The panel that tells of what is selected. With nothing selected, it says where to start.
/* global MERGED, addHistogram, addSwatch, address, blocksWithin, button, byId, element, show,
   showFailure, showField, timeWithin */
/* exported Details, showExplanation */

const PARTS_SHOWN = 6;
const STEPS_OF_PARTS = 20000;

class Details {
  /**
   * @param {Timeline} timeline
   * @param {Selector} selector
   * @param {{histograms: object[]}} findings of the whole trace
   */
  constructor(timeline, selector, findings) {
    Object.assign(this,
      { timeline, selector, findings, source: timeline.source, layout: timeline.layout });
  }

  /** @param {?Selected} selection */
  show(selection) {
    const panel = byId("details");
    if (panel.contains(document.activeElement)) this.timeline.scroller.focus({ preventScroll: true });
    panel.textContent = "";
    panel.scrollTop = 0;
    // Answers that come after the next selection go into parts that are no longer in the page.
    this.part = () => element(panel, "div");
    if (!selection) this.showStart();
    else if (selection.begin === undefined) this.showName(selection.name);
    else this.showMoment(selection);
  }

  /**
   * @param {HTMLElement} part
   * @param {string} heading
   * @param {Array<[string, string, function(): void]|[string, string]>} items each a term, its
   *   value, and what a click on that does
   * @param {string} [termClass]
   * @param {string} [valueClass]
   */
  addList(part, heading, items, termClass, valueClass) {
    if (!items.length) return;
    if (heading) element(part, "h3", heading);
    const list = element(part, "dl");
    for (const [term, value, action] of items) {
      element(list, "dt", term, termClass);
      if (action) button(element(list, "dd"), value, action, "link");
      else element(list, "dd", value, valueClass);
    }
  }

  /**
   * @param {number} thread
   * @param {Block} block
   */
  linkTo(thread, { begin, end, name }) {
    return () => this.selector.goTo({ thread, begin, length: end - begin }, name);
  }

  showStart() {
    const part = this.part();
    const excess = ({ max, median }) => max - median;
    const outliers = this.findings.histograms
      .filter(({ count, max, median, slowest }) => count > 2 && max > 2 * median && slowest.length)
      .sort((a, b) => b.isSpan - a.isSpan || excess(b) - excess(a)).slice(0, PARTS_SHOWN);
    element(part, "h2", "Nothing is selected");
    element(part, "p", "Click a slice, a row or a bar. Drag on the ruler to add up a stretch. " +
      "W, A, S and D move the view.", "faint");
    this.addList(part, "Far slower than usual", outliers.map(({ name, max, median, slowest }) => [
      show.duration(max), `${name.text}, usually ${show.duration(median)}`,
      () => this.selector.goTo(slowest[0], name)]), "number");
  }

  /**
   * @param {HTMLElement} part
   * @param {Name} name
   */
  addTitle(part, name) {
    addSwatch(element(part, "h2", name.text), name.text);
    if (name.source) element(part, "p", name.source, "faint value");
  }

  /** @param {Name} name */
  showName(name) {
    const part = this.part();
    this.addTitle(part, name);
    button(element(part, "div", "", "joined"), "List its events",
      () => address.go({ tab: "log", search: name.text }));
    this.addNamesakes(name);
  }

  /**
   * @param {Name} name
   * @param {number} [duration] of the selected one
   */
  addNamesakes(name, duration) {
    const histogram = this.findings.histograms.find((other) => other.name === name);
    if (!histogram || (histogram.count < 2 && duration !== undefined)) return;
    const part = this.part();
    element(part, "h3", `All ${show.count(histogram.count)} of this name`);
    addHistogram(element(part, "figure"), histogram, this.selector, duration);
    this.addList(part, "The slowest", histogram.slowest.map((slow) => [
      show.duration(slow.length), slow.fields || this.layout.labelOfThread(slow.thread),
      () => this.selector.goTo(slow, name)]), "number");
  }

  /** @param {number} time */
  clockTime(time) {
    const nanoseconds = BigInt(this.timeline.overview.start) + BigInt(Math.round(time));
    const date = new Date(Number(nanoseconds / BigInt(1e6)));
    return date.getFullYear() > 1971 &&
      `${date.toTimeString().slice(0, 8)}.${`${nanoseconds}`.slice(-9)}`;
  }

  /** @param {Selected} selection */
  factsOf({ name, thread, begin, end, row, block }) {
    const usual = this.findings.histograms.find((other) => other.name === name && other.count > 2);
    const runner = row && row.track === "CPU" &&
      [...this.layout.threads.values()].find(({ label }) => label === name.text);
    return [
      row && row.isPlot && ["Value", show[row.track === "heap" ? "size" : "real"](block.value)],
      end > begin && ["Duration", `${block && block.isUnfinished ? "at least " : ""}${
        show.duration(end - begin)}${usual ? `, usually ${show.duration(usual.median)}` : ""}`],
      [end > begin ? "Began" : "At", show.time(begin)],
      this.clockTime(begin) && ["Clock", this.clockTime(begin)],
      row && row.track === "CPU" ? ["CPU", `${row.level}`]
        : !(row && row.isPlot) && ["Thread", this.layout.labelOfThread(thread)],
      runner && ["Thread", runner.label,
        () => this.selector.goTo({ thread: runner.id, begin, length: end - begin })],
    ].filter(Boolean);
  }

  /** @param {Selected} selection */
  showMoment(selection) {
    const { name, thread, begin, end, row, block, around, isCall } = selection;
    const head = this.part();
    if (name) this.addTitle(head, name);
    else element(head, "h2", row ? row.label : end > begin ? "A stretch of a thread" : "A moment");
    this.addList(head, "", this.factsOf(selection));
    for (const remark of [
      block && block.isUnfinished && "Its end is not in the trace.",
      block && block.isAmbiguous && "It overlapped a namesake, whose end this may be.",
      isCall && !block && !this.source.isLive && "This file has merged it with its neighbours.",
    ].filter(Boolean)) element(head, "p", remark, "faint");
    this.addActions(element(head, "div", "", "joined"), selection);
    if (row && (row.isPlot || row.track === "CPU")) return;

    this.addEvents(this.part(), selection).catch(showFailure);
    if (end > begin) this.addParts(this.part(), selection).catch(showFailure);
    const outers = around.map((other) => other.block).reverse().sort((a, b) => b.begin - a.begin);
    this.addList(this.part(), "Inside", outers.map((outer) =>
      [show.duration(outer.end - outer.begin), outer.name.text, this.linkTo(thread, outer)]), "number");
    if (isCall) this.addNamesakes(name, end - begin);
  }

  /**
   * @param {HTMLElement} bar
   * @param {Selected} selection
   */
  addActions(bar, { begin, end, isCall }) {
    if (isCall && this.source.isLive) {
      button(bar, "Explain", () => address.go({ tab: "explain" }), "primary");
    }
    button(bar, "Zoom to it", () => address.go({ view: this.timeline.viewAround(begin, end - begin) }));
    if (end > begin) button(bar, "Add up its stretch", () => address.go({ stretch: [begin, end] }));
  }

  /**
   * @param {HTMLElement} part
   * @param {Selected} selection
   */
  async addEvents(part, selection) {
    const { name, begin, end, row, isCall } = selection;
    const found = await this.source.details(
      { ...selection, name: isCall ? name.text : "", end: isCall ? end : begin });
    const itemsOf = (fields) => fields.map((field) => [field.name, showField(field)]);
    if (this.timeline.selection !== selection) return;

    const first = found.begin ? itemsOf(found.begin.fields) : [];
    const last = (found.end ? itemsOf(found.end.fields) : [])
      .filter((item) => !first.some((other) => `${other}` === `${item}`));
    this.addList(part, "Fields", first, "", "value");
    this.addList(part, "Fields at its end", last, "", "value");
    for (const event of found.marks) {
      element(part, "h3", name && event.name === name.text ? "Fields" : event.name);
      this.addList(part, "", itemsOf([...event.fields, ...event.contexts]), "", "value");
    }
    const { stack = [] } = [found.begin, ...found.marks].find((event) => event && event.stack) || {};
    this.addList(part, "Stack", stack.map(([frame, place]) => [place, frame]), "value");
    this.addFlows(part, found.linked, selection);
    const { thinned = [] } = this.timeline.overview;
    if (thinned.length && !found.begin && !found.marks.length &&
        !(row && ["functions", "state"].includes(row.track))) {
      element(part, "p", "This file had no room for its fields. `sillage ui` has them.", "faint");
    }
  }

  /**
   * @param {HTMLElement} part
   * @param {TraceEvent[]} linked
   * @param {Selected} selection
   */
  addFlows(part, linked, { thread, begin, end }) {
    // An id may be used again, so each beginning starts a chain of its own.
    const [chains, latest] = [[], new Map()];
    for (const event of linked) {
      if (event.role === "start" || !latest.has(event.link)) {
        chains.push(latest.set(event.link, []).get(event.link));
      }
      latest.get(event.link).push(event);
    }
    const isOwn = (event) => event.thread === thread && event.time >= begin && event.time <= end;
    const verbs = { start: "begins", flow: "is worked on", finish: "ends" };
    this.timeline.flows = chains.filter((chain) => chain.some(isOwn) &&
      chain.some((event) => event.role === "flow" || event.thread !== thread));
    this.timeline.paintSoon();
    for (const chain of this.timeline.flows) {
      this.addList(part, `Flow of ${chain[0].name.replace(/_[^_]*$/, "")}`, chain.map((event) => [
        `+${show.duration(event.time - chain[0].time)}`,
        `${verbs[event.role]} in ${this.layout.labelOfThread(event.thread)}`,
        () => this.selector.goToEvent(event.role === "finish" && chain[0].role === "start"
          ? chain[0] : event),
      ]), "number");
    }
  }

  /**
   * What the level below, the thread's state and its waits were during the selection.
   * @param {HTMLElement} part
   * @param {Selected} selection
   */
  async addParts(part, { thread, begin, end, row, block }) {
    if (block && block.isApart) return;
    const all = this.layout.rowsOfThread(thread);
    const headings = new Map([
      [all.find((other) => row && other.label === row.label && other.level === row.level + 1),
        "Made of"],
      ...all.filter((other) => other !== row && !["events", "spans", "functions"].includes(other.track))
        .map((other) => [other, other.track === "state" ? "Its thread was" : other.label]),
    ].filter(([other]) => other));
    if (!headings.size) return;

    const { blocks } = await this.source.picture([...headings.keys()], begin, end,
      (end - begin) / STEPS_OF_PARTS);
    for (const [other, heading] of headings) {
      const sums = new Map();
      for (const inner of blocksWithin(blocks.get(other), begin, end)) {
        const name = inner.count > 1 ? MERGED : inner.name;
        const sum = sums.get(name) || { name, total: 0, count: 0, longest: inner };
        if (inner.isApart || !timeWithin(inner, begin, end)) continue;
        sums.set(name, sum);
        sum.total += timeWithin(inner, begin, end);
        sum.count += inner.count;
        if (inner.end - inner.begin > sum.longest.end - sum.longest.begin) sum.longest = inner;
      }
      const largest = [...sums.values()].sort((a, b) => b.total - a.total).slice(0, PARTS_SHOWN);
      this.addList(part, heading, largest.map(({ name, total, count, longest }) => [
        `${name === MERGED ? "about " : ""}${show.duration(total)}`,
        count > 1 ? `${name.text} × ${show.count(count)}` : name.text,
        name !== MERGED && this.linkTo(thread, longest),
      ]), "number");
    }
  }
}

/**
 * @param {ServerSource} source
 * @param {?Selected} selection
 */
async function showExplanation(source, selection) {
  const text = byId("explanation");
  if (text.selection === selection) return;
  text.selection = selection;
  source.cancel("explain");
  if (!selection || !selection.isCall) {
    text.textContent = "Select a span or a call, to see where its time went and how that differs " +
      "from a typical one.";
    return;
  }
  const { name, thread, begin, end } = selection;
  text.textContent = "Reading the trace…";
  text.textContent = await source.ask("explain", { name: name.text, thread, begin, end }, "explain")
    .then((answer) => answer.text, (error) => error.message);
}
