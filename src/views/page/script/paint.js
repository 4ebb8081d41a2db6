// Draws the timeline on one canvas the size of the window onto it, whatever the number of rows.
/* global TOP_HEIGHT, address, bisect, clamp, colourOf, show */
/* exported Painter, STRIP_HEIGHT */

const STRIP_HEIGHT = 9;
const FONT = "11px system-ui, sans-serif";
const SLICE_INK = "#10151c";
const TICK_SPACING = 90;

class Painter {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.pen = timeline.canvas.getContext("2d");
    this.widths = new Map();
  }

  paint() {
    const { pen, timeline } = this;
    const { canvas, width, height, gutter } = timeline;
    const style = getComputedStyle(canvas);
    const top = timeline.scroller.scrollTop;
    const lines = timeline.layout.linesBetween(top + TOP_HEIGHT, top + height);
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    this.hasWideMerged = this.hasThinnedPlot = false;
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    pen.font = FONT;

    const ticks = this.ticks();
    for (const { x } of ticks.marks) this.fill("grid", x, TOP_HEIGHT, 1, height);
    this.paintLosses(TOP_HEIGHT, height, 0.08);
    for (const line of lines) {
      const y = line.top - top;
      if (line.isHeading) this.fill("rule", 0, y, width, 1);
      if (line.row && line.row.isPlot) this.paintPlot(line, y);
      else if (line.row) this.paintBlocks(line.row, y + (line.isHeading ? 3 : 0));
    }
    this.paintSelection(top);
    this.paintFlow(top);
    this.fill("page", 0, TOP_HEIGHT, gutter, height);
    for (const line of lines) this.paintLabel(line, line.top - top);
    // A thread's name stays in sight while its rows do.
    if (lines.length > 1 && !lines[0].isHeading && !lines[1].isHeading) {
      const { top: bottom } = lines.find((line) => line.top - top >= TOP_HEIGHT + 14) || lines[1];
      this.fill("page", 0, TOP_HEIGHT, gutter, bottom - top - TOP_HEIGHT);
      this.paintLabel({ label: lines[0].group.label, isHeading: true }, TOP_HEIGHT - 1);
    }
    this.paintRuler(ticks);
    this.paintStretch();
  }

  /**
   * @param {string} colour
   * @param {...number} rectangle
   */
  fill(colour, ...rectangle) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(...rectangle);
  }

  /**
   * @param {number} begin
   * @param {number} end
   * @returns {number[]} its left and right, not far beyond the rows' ends
   */
  edges(begin, end) {
    const { timeline } = this;
    return [begin, end].map((time) =>
      clamp(timeline.xOf(time), timeline.gutter - 4, timeline.width + 4));
  }

  /**
   * @param {string} text
   * @param {number} room
   * @param {boolean} [keepsEnd] which for a thread is its id
   */
  fitted(text, room, keepsEnd) {
    const key = this.pen.font + text;
    if (!this.widths.has(key)) this.widths.set(key, this.pen.measureText(text).width);
    if (this.widths.get(key) <= room) return text;
    const count = Math.floor((text.length * (room - 10)) / this.widths.get(key));
    const tail = keepsEnd ? Math.min(text.length - text.lastIndexOf(" "), count >> 1) : 0;
    return count < 2 ? "" : `${text.slice(0, count - tail)}…${text.slice(text.length - tail)}`;
  }

  /**
   * @param {Line} line
   * @param {number} y
   */
  paintLabel(line, y) {
    const { pen } = this;
    const { gutter } = this.timeline;
    const isMore = !line.isHeading && !line.row;
    pen.font = line.isHeading ? `600 ${FONT}` : FONT;
    if (line.isHeading) {
      this.fill("rule", 0, y, gutter, 1);
      pen.fillStyle = this.colour("faint");
      pen.fillText(line.nextMode ? "▸" : "▾", 7, y + 11);
    }
    pen.fillStyle = this.colour(isMore ? "accent" : line.isHeading || line.range ? "ink" : "faint");
    pen.fillText(this.fitted(line.label, gutter - 24, line.isHeading), 20,
      y + (line.isHeading ? 11 : 9), gutter - 22);
    if (line.range) {
      pen.fillStyle = this.colour("faint");
      pen.fillText(this.fitted(line.range, gutter - 24), 20, y + 24);
    }
  }

  /**
   * @param {Row} row
   * @param {number} y
   */
  paintBlocks(row, y) {
    const { pen, timeline } = this;
    const blocks = timeline.blocksOf(row);
    const thinnest = row.track === "events" ? 2 : 1;
    const { highlighted, gutter } = timeline;
    let paintedUntil = 0;
    for (let i = bisect(blocks, (block) => block.reach < timeline.begin); i < blocks.length; i++) {
      const block = blocks[i];
      const left = Math.max(timeline.xOf(block.begin), gutter);
      const right = Math.min(timeline.xOf(block.end), timeline.width);
      if (left > timeline.width) break;
      if (right < gutter || (right < paintedUntil && right - left < 1)) continue;
      const width = Math.max(right - left - (right - left > 4 ? 0.6 : 0), thinnest);
      const isWideMerged = block.count > 1 && width > 8;
      const isDimmed = highlighted && block.name !== highlighted;
      paintedUntil = left + width;
      this.hasWideMerged = this.hasWideMerged || isWideMerged;
      // A merged block is as solid as it is busy, so that sparse work does not look like a wall.
      pen.globalAlpha = isDimmed ? 0.2 : block.count === 1 || (row.track === "events" && !isWideMerged)
        ? 1 : (isWideMerged ? 0.25 : 0.5) + block.busy / 250;
      pen.fillStyle = colourOf(block.name.text);
      pen.fillRect(left, y, width, 16);
      pen.globalAlpha = 1;
      if (width > (block.count > 1 ? 90 : 24)) {
        const text = block.count > 1 ? `${show.count(block.count)} merged` : block.name.text;
        pen.fillStyle = isDimmed || block.count > 1 ? this.colour("ink") : SLICE_INK;
        pen.fillText(this.fitted(text, width - 6), left + 3, y + 8.5, width - 4);
      }
    }
  }

  /**
   * @param {Line} line which also learns the range that is shown
   * @param {number} y
   */
  paintPlot(line, y) {
    const { pen, timeline } = this;
    const all = timeline.blocksOf(line.row);
    const points = all.slice(Math.max(bisect(all, (point) => point.begin < timeline.begin) - 1, 0),
      bisect(all, (point) => point.begin <= timeline.begin + timeline.length));
    const least = points.reduce((low, point) => Math.min(low, point.value), 0);
    const most = points.reduce((high, point) => Math.max(high, point.value), 0);
    const format = (value) => (line.row.track === "heap" ? show.size(value)
      : show.real(Number(value.toPrecision(6))));
    const yOf = (value) =>
      y + line.height - 4 - ((value - least) / (most - least || 1)) * (line.height - 8);
    line.range = points.length ? `${format(least)} to ${format(most)}` : "no value yet";
    line.yOf = (value) => yOf(value) - y;
    if (!points.length) return;

    const xs = [...points.map((point) => this.edges(point.begin, 0)[0]), timeline.width];
    pen.beginPath();
    points.forEach((point, i) => {
      if (i && point.count > 1 && xs[i] - xs[i - 1] > 8) this.hasThinnedPlot = true;
      pen.lineTo(xs[i], yOf(point.value));
      pen.lineTo(xs[i + 1], yOf(point.value));
    });
    pen.fillStyle = pen.strokeStyle = this.colour("accent");
    pen.stroke();
    pen.lineTo(timeline.width, yOf(0));
    pen.lineTo(xs[0], yOf(0));
    pen.globalAlpha = 0.15;
    pen.fill();
    pen.globalAlpha = 1;
  }

  /** @param {number} top */
  paintSelection(top) {
    const { pen, timeline } = this;
    const { selection } = timeline;
    const lines = selection && selection.begin !== undefined ? timeline.linesOf(selection) : [];
    if (!lines.length) return;
    const [left, right] = this.edges(selection.begin, selection.end);
    const [first, last] = [lines[0], lines[lines.length - 1]];
    pen.strokeStyle = this.colour("ink");
    pen.lineWidth = 2;
    pen.setLineDash(selection.block ? [] : [4, 3]);
    pen.beginPath();
    if (first.row && first.row.isPlot && first.yOf && selection.block) {
      pen.arc(left, first.top - top + first.yOf(selection.block.value), 4, 0, 2 * Math.PI);
    } else {
      pen.rect(left - 1, first.top - top - 0.5, Math.max(right - left, 2) + 2,
        last.top + last.height - first.top);
    }
    pen.stroke();
    pen.setLineDash([]);
    pen.lineWidth = 1;
  }

  /** @param {number} top */
  paintFlow(top) {
    const { pen, timeline } = this;
    const place = ({ thread, time }) => {
      const lines = timeline.linesOf({ thread });
      const line = lines.find(({ row }) => row && row.track === "spans") || lines[0];
      return line && [clamp(timeline.xOf(time), -1e4, 1e4), line.top - top + line.height / 2];
    };
    pen.strokeStyle = pen.fillStyle = this.colour("ink");
    pen.lineWidth = 1.5;
    for (const chain of timeline.flows) {
      const places = chain.map(place).filter(Boolean);
      places.slice(1).forEach(([x, y], i) => {
        const [fromX, fromY] = places[i];
        const reach = clamp((x - fromX) / 2, 14, 60);
        pen.stroke(new Path2D(`M${places[i]}C${[fromX + reach, fromY, x - reach, y, x - 5, y]}`));
        pen.fill(new Path2D(`M${x} ${y}l-7 -4v8z`));
      });
    }
    pen.lineWidth = 1;
  }

  /** Far into a long trace, the ticks count from a round time before them, to stay short. */
  ticks() {
    const { timeline } = this;
    const rough = Math.max(TICK_SPACING / timeline.scale, 1);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= rough);
    const end = timeline.begin + timeline.length;
    const round = 1000 ** Math.min(Math.ceil(Math.log10(timeline.length) / 3), 3);
    const base = end / step > 1e4 ? Math.floor(timeline.begin / round) * round : 0;
    const unit = clamp(Math.floor(Math.log10(end - base) / 3), 0, 3);
    const decimals = Math.max(3 * unit - Math.floor(Math.log10(step)), 0);
    const marks = [];
    for (let n = Math.ceil(timeline.begin / step); n * step <= end && marks.length < 100; n++) {
      const number = ((n * step - base) / 1000 ** unit).toFixed(decimals);
      marks.push({
        x: Math.round(timeline.xOf(n * step)),
        text: `${base ? "+" : ""}${number} ${["ns", "µs", "ms", "s"][unit]}`,
      });
    }
    return { base, marks };
  }

  /**
   * @param {number} y
   * @param {number} height
   * @param {number} alpha
   */
  paintLosses(y, height, alpha) {
    const { timeline } = this;
    let paintedUntil = timeline.gutter;
    this.pen.globalAlpha = alpha;
    for (const loss of timeline.losses) {
      const [from, until] = this.edges(...loss);
      if (until < paintedUntil) continue;
      const left = Math.max(from, paintedUntil);
      paintedUntil = Math.max(until, left + 2);
      this.fill("alarm", left, y, paintedUntil - left, height);
    }
    this.pen.globalAlpha = 1;
  }

  /** @param {{base: number, marks: {x: number, text: string}[]}} ticks */
  paintRuler({ base, marks }) {
    const { pen, timeline } = this;
    const { gutter, width, duration } = timeline;
    const inStrip = (begin, length, least) => [gutter + (begin / duration) * (width - gutter - least),
      1, Math.max((length / duration) * (width - gutter), least), STRIP_HEIGHT - 3];
    pen.font = FONT;
    this.fill("panel", 0, 0, width, TOP_HEIGHT);
    this.fill("grid", ...inStrip(0, duration, 0));
    this.fill(timeline.length < duration ? "accent" : "rule",
      ...inStrip(timeline.begin, timeline.length, 4));
    for (const [begin, end] of timeline.losses) this.fill("alarm", ...inStrip(begin, end - begin, 2));
    for (const { x, text } of marks) {
      this.fill("rule", x, STRIP_HEIGHT + 3, 1, TOP_HEIGHT - STRIP_HEIGHT - 3);
      pen.fillStyle = this.colour("faint");
      pen.fillText(text, x + 4, STRIP_HEIGHT + 11);
    }
    const baseText = show.time(base).replace(/(\u202f000)+ s$/, " s");
    if (base) pen.fillText(baseText, 12, STRIP_HEIGHT + 11, gutter - 16);
    this.fill("rule", 0, TOP_HEIGHT - 1, width, 1);
    this.paintLosses(TOP_HEIGHT - 3, 3, 1);
    for (const time of timeline.found) {
      this.fill("found", ...inStrip(time, 0, 2));
      if (time >= timeline.begin) this.fill("found", timeline.xOf(time) - 1, TOP_HEIGHT - 7, 2, 7);
    }
  }

  paintStretch() {
    const { pen, timeline } = this;
    const stretch = timeline.draggedStretch || address.numbers("stretch");
    if (!stretch) return;
    const [left, right] = this.edges(...stretch).map((x) => Math.max(x, timeline.gutter));
    pen.globalAlpha = 0.13;
    this.fill("accent", left, STRIP_HEIGHT, right - left, timeline.height);
    pen.globalAlpha = 1;
    for (const x of [left, right].filter((edge) => edge > timeline.gutter)) {
      this.fill("accent", x - 0.5, STRIP_HEIGHT, 1, timeline.height);
    }
    if (right - left < 1) return;
    const text = show.duration(stretch[1] - stretch[0]);
    const room = pen.measureText(text).width + 10;
    this.fill("accent", (left + right - room) / 2, STRIP_HEIGHT + 3, room, 16);
    pen.fillStyle = this.colour("panel");
    pen.fillText(text, (left + right - room) / 2 + 5, STRIP_HEIGHT + 11.5);
  }
}
