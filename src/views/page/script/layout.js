// Sorts the timeline's rows into groups, and lays out those that are not folded away.
/* global hasWords, bisect, show */
/* exported Layout, TOP_HEIGHT */

const TOP_HEIGHT = 32;
const ROW_HEIGHT = 17;
const HEADING_HEIGHT = 21;
const PLOT_HEIGHT = 38;
const USUAL_DEPTH = 12;
const MOST_UNFOLDED_THREADS = 24;
const MOST_UNFOLDED_PLOTS = 6;
const TRACK_ORDER = ["heap", "counter", "CPU", "state", "events", "spans", "waits", "system calls",
  "functions"];
const [FOLDED, USUAL, DEEP] = [0, 1, 2];

/**
 * @typedef {{number: number, track: string, thread: number, level: number, label: string,
 *            isPlot: boolean, group: Group, pictures: Picture[]}} Row
 * @typedef {{key: string, label: string, rank: number[], rows: Row[], usualMode: number}} Group
 * @typedef {{top: number, height: number, group: Group, label: string, row?: Row,
 *            nextMode?: number, isHeading?: boolean}} Line
 *   A click on one that has a `nextMode` gives that to its group.
 */

/**
 * @param {number[]} a
 * @param {number[]} b
 */
function compareRanks(a, b) {
  return a.reduce((result, number, i) => result || number - b[i], 0);
}

class Layout {
  /** @param {{threads: Array[], rows: Array[]}} overview */
  constructor(overview) {
    this.threads = new Map(overview.threads.map(([id, label, process, isOwn]) =>
      [id, { id, label, process, isOwn }]));
    this.groupsByKey = new Map();
    this.rows = overview.rows.map((row) => this.addRow(...row));
    this.groups = [...this.groupsByKey.values()].sort((a, b) => compareRanks(a.rank, b.rank));
    const rankOf = (row) => [TRACK_ORDER.indexOf(row.track), row.isPlot ? row.number : row.level];
    for (const group of this.groups) {
      group.rows.sort((a, b) => compareRanks(rankOf(a), rankOf(b)));
      group.usualMode = this.usualModeOf(group);
      // What a folded thread shows. Its outermost function usually says nothing.
      group.sample = ["spans", "state", "system calls", "waits"]
        .map((track) => group.rows.find((row) => row.track === track)).find(Boolean) ||
        group.rows.filter((row) => !row.isPlot && row.track !== "CPU").slice(0, 2).pop();
    }
    this.rows = this.groups.flatMap((group) => group.rows);
    this.tellCountersApart();
  }

  /** @param {number} id */
  labelOfThread(id) {
    return this.threads.has(id) ? this.threads.get(id).label : `thread ${id}`;
  }

  /**
   * @param {number} number
   * @param {string} track
   * @param {number} thread
   * @param {number|string} detail a level, or a plot's name
   */
  addRow(number, track, thread, detail) {
    const isPlot = typeof detail === "string";
    const { process = 0, isOwn = 0 } = this.threads.get(thread) || {};
    const [key, label, ...rank] = isPlot ? ["plots", "Counters", 0, 0, 0]
      : track === "CPU" ? ["cpus", "CPUs", 1, 0, 0]
        : [`${thread}`, this.labelOfThread(thread), 3 - isOwn, process, thread];
    if (!this.groupsByKey.has(key)) this.groupsByKey.set(key, { key, label, rank, rows: [] });
    const group = this.groupsByKey.get(key);
    const row = { number, track, thread, process, isPlot, group, level: detail, pictures: [] };
    const waits = detail ? "waits for locks" : "waits";
    const labels = { CPU: `CPU ${detail}`, heap: `heap of ${detail}`, counter: detail, waits };
    row.label = labels[track] || track;
    group.rows.push(row);
    return row;
  }

  tellCountersApart() {
    const counters = this.rows.filter((row) => row.track === "counter");
    const counts = new Map();
    for (const { label } of counters) counts.set(label, (counts.get(label) || 0) + 1);
    for (const row of counters.filter(({ label }) => counts.get(label) > 1)) {
      row.label += ` of ${
        this.labelOfThread(this.threads.has(row.process) ? row.process : row.thread)}`;
    }
  }

  /** @param {Group} group */
  usualModeOf(group) {
    if (group.key === "plots") return group.rows.length > MOST_UNFOLDED_PLOTS ? USUAL : DEEP;
    const threadCount =
      this.groups.length - this.groupsByKey.has("plots") - this.groupsByKey.has("cpus");
    if (group.key === "cpus") return group.rows.length > USUAL_DEPTH + 1 ? USUAL : DEEP;
    return threadCount > MOST_UNFOLDED_THREADS ? FOLDED : threadCount > 1 ? USUAL : DEEP;
  }

  /** @param {string} text such as `all.0_1234.2` */
  setModes(text) {
    this.modes = new Map(text.split("_").filter(Boolean).map((pair) => pair.split("."))
      .map(([key, mode]) => [key, Number(mode)]));
  }

  /**
   * @param {Group} group
   * @param {number} mode
   * @returns {string} for setModes()
   */
  modesWith(group, mode) {
    return [...new Map(this.modes).set(group.key, mode)].map((pair) => pair.join(".")).join("_");
  }

  /** @param {Group} group */
  modeOf(group) {
    return [this.modes.get(group.key), this.modes.get("all"), group.usualMode]
      .find((mode) => mode !== undefined);
  }

  /**
   * @param {Row} row
   * @returns {number} the least mode of its group in which it is shown
   */
  modeNeededBy(row) {
    const rows = row.group.rows;
    const isDeep = row.isPlot ? rows.indexOf(row) >= MOST_UNFOLDED_PLOTS
      : row.level >= USUAL_DEPTH && rows.some(({ track, level }) =>
        track === row.track && level > USUAL_DEPTH);
    return isDeep ? DEEP : USUAL;
  }

  /** @param {string} words that the label of a group, or of a plot, must have */
  arrange(words) {
    this.lines = [];
    this.height = TOP_HEIGHT;
    for (const group of this.groups) {
      const rows = hasWords(group.label, words) ? group.rows
        : group.rows.filter((row) => row.isPlot && hasWords(row.label, words));
      if (rows.length) this.addGroup(group, rows);
    }
    this.height += 6;
  }

  /**
   * @param {object} line
   * @param {number} height
   */
  addLine(line, height) {
    this.lines.push({ ...line, top: this.height, height });
    this.height += height;
  }

  /**
   * @param {Group} group
   * @param {Row[]} rows
   */
  addGroup(group, rows) {
    const mode = this.modeOf(group);
    const nextMode = mode === FOLDED ? Math.max(group.usualMode, USUAL) : FOLDED;
    const sample = mode === FOLDED ? group.sample : undefined;
    let hidden = 0;
    this.addLine({ group, label: group.label, isHeading: true, nextMode, row: sample }, HEADING_HEIGHT);
    (mode === FOLDED ? [] : rows).forEach((row, i) => {
      const isFirst = row.isPlot || !i || rows[i - 1].label !== row.label;
      if (this.modeNeededBy(row) > mode) hidden++;
      else this.addLine({ group, row, label: isFirst ? row.label : "" },
        row.isPlot ? PLOT_HEIGHT : ROW_HEIGHT);
      if (hidden && (i + 1 === rows.length || (!row.isPlot && rows[i + 1].track !== row.track))) {
        this.addLine({ group, label: `${show.count(hidden)} more…`, nextMode: DEEP }, ROW_HEIGHT);
        hidden = 0;
      }
    });
    if (mode !== FOLDED) this.height += 3;
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  linesBetween(top, bottom) {
    return this.lines.slice(bisect(this.lines, (line) => line.top + line.height <= top),
      bisect(this.lines, (line) => line.top <= bottom));
  }

  /**
   * @param {number} thread
   * @returns {Row[]}
   */
  rowsOfThread(thread) {
    return (this.groupsByKey.get(`${thread}`) || { rows: [] }).rows;
  }
}
