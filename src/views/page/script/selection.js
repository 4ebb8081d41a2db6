// What is selected: a slice, an event, a counter's point, or all slices of a name.
/* global address, bisect, blocksWithin, byId, nameOf, showFailure */
/* exported Selector, NO_SELECTION */

const CALL_TRACKS = ["spans", "functions", "system calls"];
const NO_SELECTION = { pick: null, row: null, name: null, in: null };

/**
 * @typedef {{name: ?Name, thread?: number, begin?: number, end?: number, row?: Row, block?: Block,
 *            isCall?: boolean, around: {row: Row, block: Block}[]}} Selected
 *   It has no block if the source has merged its slice with others. `around` holds its callers.
 */

class Selector {
  /**
   * @param {Timeline} timeline
   * @param {function(?Selected): void} onChange
   */
  constructor(timeline, onChange) {
    Object.assign(this, { timeline, onChange, layout: timeline.layout, source: timeline.source });
    this.rowsByNumber = new Map(this.layout.rows.map((row) => [row.number, row]));
  }

  start() {
    address.watch(Object.keys(NO_SELECTION), () => this.resolve().catch(showFailure));
  }

  /**
   * @param {?Name} name
   * @param {object} [changes] to other parts of the address
   */
  static parts(name, changes) {
    return { ...NO_SELECTION, name: name && name.text, in: name && name.source, ...changes };
  }

  /**
   * @param {Row} row
   * @param {Block} block
   */
  static partsOfBlock(row, block) {
    return Selector.parts(block.name,
      { row: row.number, pick: [row.thread, block.begin, block.end - block.begin] });
  }

  /** @param {Name} name */
  selectName(name) {
    address.go(Selector.parts(name));
  }

  /**
   * @param {Row} row
   * @param {Block} block
   */
  selectBlock(row, block) {
    address.go(Selector.partsOfBlock(row, block));
  }

  /**
   * Selects an instance or a moment of a thread, and brings it into view.
   * @param {Instance} instance
   * @param {?Name} [name]
   */
  goTo({ thread, begin, length = 0 }, name) {
    byId("timeline").scrollIntoView({ block: "nearest" });
    if (begin === undefined) {
      this.timeline.reveal({ thread });
      return;
    }
    const view = this.timeline.viewAround(begin, length);
    this.mustReveal = true;
    address.go(Selector.parts(name, { pick: [thread, begin, length], view }));
    if (this.timeline.selection && this.mustReveal && !this.isResolving) this.resolve();
  }

  /** @param {number} time of no thread's, such as that of a heap's peak */
  goToTime(time) {
    byId("timeline").scrollIntoView({ block: "nearest" });
    address.go({ ...NO_SELECTION, view: this.timeline.viewAround(time, 0), y: null });
  }

  /** @param {TraceEvent} event which leads to its slice, if it is a half of one */
  async goToEvent({ thread, time, role, call }) {
    const rows = role === "event" ? [] : this.layout.rowsOfThread(thread).filter(({ track }) =>
      (call ? track === "functions" : track === "spans" || track === "system calls"));
    const found = (await this.blocksAt(rows, time)).reverse().find(({ block }) =>
      block.count === 1 && (role === "flow" || block.begin === time || block.end === time));
    const { begin, end, name } = found ? found.block : { begin: time, end: time };
    this.goTo({ thread, begin, length: end - begin }, name);
  }

  /**
   * @param {Row[]} rows
   * @param {number} time
   */
  async blocksAt(rows, time) {
    if (!rows.length) return [];
    const { blocks } = await this.source.picture(rows, time, time, 0);
    return rows.flatMap((row) =>
      blocksWithin(blocks.get(row), time, time).map((block) => ({ row, block })));
  }

  /**
   * @param {?Name} name
   * @param {number[]} pick
   * @returns {Promise<Selected>}
   */
  async find(name, [thread, begin, length = 0]) {
    const row = address.get("row") ? this.rowsByNumber.get(Number(address.get("row"))) : undefined;
    const rows = row && (row.isPlot || row.track === "CPU") ? [row] : this.layout.rowsOfThread(thread);
    const found = await this.blocksAt(rows, begin);
    // A call's duration leaves out its waits for the tracer, so its slice may be longer.
    const misfit = ({ block }) => Math.abs(block.end - block.begin - length);
    const [best] = found.filter((other) => other.block.begin === begin &&
      (row ? other.row === row : name ? other.block.name.text === name.text : !misfit(other)) &&
      (other.block.count === 1 || other.row.isPlot)).sort((a, b) => misfit(a) - misfit(b));
    const end = best ? best.block.end : begin + length;
    const around = found.filter((other) => other !== best && other.block.count === 1 &&
      other.block.end >= end && !other.block.isApart &&
      CALL_TRACKS.includes(other.row.track) &&
      !(best && other.row.track === best.row.track && other.row.level > best.row.level));
    const isCall = best ? CALL_TRACKS.includes(best.row.track) : Boolean(name && length);
    return { thread, begin, end, around, isCall, ...best, name: (best && best.block.name) || name };
  }

  async resolve() {
    const name = address.get("name") ? nameOf(address.get("name"), address.get("in")) : null;
    const pick = address.numbers("pick");
    const attempt = this.isResolving = {};
    const selection = pick && pick.length > 1 ? await this.find(name, pick) : name && { name };
    if (attempt !== this.isResolving) return;
    this.isResolving = null;
    Object.assign(this.timeline, { selection, highlighted: pick ? null : name, flows: [] });
    // A link from elsewhere may name a selection, and not say how far to scroll.
    if (pick && (this.mustReveal || !(this.hasResolved || address.get("y")))) {
      this.timeline.reveal(selection);
    }
    this.mustReveal = false;
    this.hasResolved = true;
    this.timeline.paintSoon();
    this.onChange(selection);
  }

  /** Selects the longest slice in view, as a start for the arrows. */
  selectLongest() {
    const { timeline } = this;
    const length = ({ block }) => block.end - block.begin;
    const found = timeline.rowsInView(0).filter((row) => !row.isPlot).flatMap((row) =>
      blocksWithin(timeline.blocksOf(row), timeline.begin, timeline.begin + timeline.length)
        .filter((block) => block.count === 1).map((block) => ({ row, block })));
    const best = found.reduce((a, b) => (length(b) > length(a) ? b : a), found[0]);
    if (best) this.selectBlock(best.row, best.block);
  }

  /**
   * The slice beside the selected one may be far away, or merged with others in the picture.
   * @param {Row} row
   * @param {number} time
   * @param {number} direction 1 or -1
   */
  async neighbour(row, time, direction) {
    let [near, far] = [time + direction, direction > 0 ? this.timeline.duration : -1];
    for (let tries = 8; tries && (far - near) * direction >= 0; tries--) {
      const [begin, end] = direction > 0 ? [near, far] : [far, near];
      const all = (await this.source.picture([row], begin, end, (end - begin) / 4096)).blocks.get(row);
      const block = direction > 0 ? all[bisect(all, (other) => other.begin <= time &&
        (other.count === 1 || other.end <= time || row.isPlot))]
        : all[bisect(all, (other) => other.begin < time) - 1];
      if (!block || block.count === 1 || !this.source.isLive || row.isPlot) return block;
      [near, far] = direction > 0 ? [Math.max(block.begin, near), block.end]
        : [Math.min(block.end, near), block.begin];
    }
    return null;
  }

  /**
   * @param {Row} row
   * @param {?Block} block
   */
  stepTo(row, block) {
    const { timeline } = this;
    if (!block) return;
    const isInView = block.end >= timeline.begin && block.begin <= timeline.begin + timeline.length;
    this.mustReveal = true;
    address.drift(Selector.partsOfBlock(row, block));
    if (!isInView) timeline.move(block.begin - timeline.length / 2, timeline.length);
  }

  /** @param {number} direction to the next slice of the row, or with -1 to the last */
  async stepAlong(direction) {
    const { row, begin } = this.timeline.selection;
    this.stepTo(row, await this.neighbour(row, begin, direction));
  }

  /** @param {number} direction down to the next row that has something then, or with -1 up */
  stepAcross(direction) {
    const { timeline } = this;
    const { row, begin, end } = timeline.selection;
    const rows = timeline.rowsInView(100);
    for (let i = rows.indexOf(row) + direction; rows[i]; i += direction) {
      const blocks = blocksWithin(timeline.blocksOf(rows[i]), Math.max(begin, timeline.begin), end)
        .filter((block) => block.count === 1 && (block.end > begin || begin === end));
      if (blocks.length) {
        this.stepTo(rows[i], blocks.reduce((a, b) => (b.end - b.begin > a.end - a.begin ? b : a)));
        return;
      }
    }
  }
}
