// The timeline: one canvas the size of the window onto it, whatever the number of rows.
/* global data, byId, show, colourOf, showTooltip, hideTooltip, setNote */
/* exported Timeline */

const GUTTER = 170;
const RULER_HEIGHT = 22;
const ROW_HEIGHT = 16;
const PLOT_HEIGHT = 52;
const SHORTEST_VIEW = 50;

/**
 * @typedef {{begin: number, end: number, name: string, count: number, busy: number}} Block
 * @typedef {{top: number, height: number, label?: string, track?: string, thread?: number,
 *            blocks?: Block[], plot?: object, isHeading?: boolean}} Row
 */

/**
 * @param {number[]} numbers five for each block, its beginning counted from the last one's
 * @returns {Block[]}
 */
function decodeBlocks(numbers) {
  const blocks = [];
  for (let i = 0, begin = 0; i < numbers.length; i += 5) {
    const [step, duration, name, count, busy] = numbers.slice(i, i + 5);
    begin += step;
    blocks.push({ begin, end: begin + duration, name: data.names[name], count, busy });
  }
  return blocks;
}

/**
 * @param {Block[]} blocks
 * @param {number} time
 * @returns {number} the index of the first block that does not end before the time
 */
function firstBlockFrom(blocks, time) {
  let low = 0;
  for (let high = blocks.length; low < high;) {
    const middle = (low + high) >> 1;
    if (blocks[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @returns {Row[]} */
function layOutRows() {
  const rows = [];
  let top = RULER_HEIGHT;
  const add = (row, height) => {
    rows.push({ ...row, top, height });
    top += height;
  };
  for (const plot of data.plots) {
    const least = Math.min(0, ...plot.points.map((point) => point[1]));
    const most = Math.max(...plot.points.map((point) => point[2]));
    add({ label: data.names[plot.name], plot: { ...plot, least, most } }, PLOT_HEIGHT);
  }
  let last = {};
  for (const row of data.timeline.rows) {
    const isNewGroup = row.thread !== last.thread;
    if (isNewGroup) {
      const label = row.thread === null ? "CPUs" : data.threads[row.thread];
      add({ label, isHeading: true }, ROW_HEIGHT + 4);
    }
    let label = isNewGroup || row.track !== last.track ? row.track : "";
    if (row.thread === null) label = `CPU ${row.level}`;
    add({ ...row, label, blocks: decodeBlocks(row.blocks) }, ROW_HEIGHT);
    last = row;
  }
  return rows;
}

class Timeline {
  constructor() {
    this.canvas = byId("timeline-canvas");
    this.scroller = byId("timeline-scroller");
    this.pen = this.canvas.getContext("2d");
    this.rows = layOutRows();
    this.duration = Math.max(data.duration, SHORTEST_VIEW);
    this.marker = null;
    byId("timeline").hidden = !this.rows.length;

    const height = this.rows.reduce((sum, row) => sum + row.height, RULER_HEIGHT + 4);
    byId("timeline-extent").style.height = `${height}px`;
    this.listen();
    this.view(0, this.duration);
    this.draw();
    this.explain();
  }

  explain() {
    const { resolution, leftOut, plotsLeftOut } = data.timeline;
    setNote("timeline-note", [
      resolution && `Summarised: a pale block stands for several slices within ${
        show.duration(resolution)}, and is named after the longest.`,
      leftOut && `Left out: ${show.count(leftOut)} slices that are too deep, or of too many threads.`,
      data.plots.some((plot) => plot.resolution) &&
        "Summarised: a counter's band shows the least and the most of the values merged into it.",
      plotsLeftOut && `Only the first ${data.plots.length} counters are plotted.`,
      data.timeline.losses.length && "Events were lost somewhere in the stretches marked red.",
      (resolution || leftOut) && "For every slice, use: sillage export --format perfetto",
    ]);
  }

  /**
   * @param {number} begin
   * @param {number} length
   */
  view(begin, length) {
    this.length = Math.min(Math.max(length, SHORTEST_VIEW), this.duration);
    this.begin = Math.min(Math.max(begin, 0), this.duration - this.length);
    byId("timeline-range").textContent =
      `${show.duration(this.length)} from ${show.duration(this.begin)}`;
    this.drawSoon();
  }

  /**
   * @param {number} factor
   * @param {number} [time] that stays in its place
   */
  zoom(factor, time = this.begin + this.length / 2) {
    const length = Math.max(this.length * factor, SHORTEST_VIEW);
    this.view(time - ((time - this.begin) * length) / this.length, length);
  }

  /** @param {number} time */
  reveal(time) {
    const length = Math.min(this.length, this.duration / 50);
    this.marker = time;
    this.view(time - length / 2, length);
    byId("timeline").scrollIntoView();
  }

  get scale() {
    return (this.width - GUTTER) / this.length;
  }

  /** @param {number} time */
  xOf(time) {
    return GUTTER + (time - this.begin) * this.scale;
  }

  /** @param {MouseEvent} pointer */
  timeAt(pointer) {
    return this.begin + (pointer.offsetX - GUTTER) / this.scale;
  }

  listen() {
    const actions = {
      "+": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      "0": () => this.view(0, this.duration),
      ArrowLeft: () => this.view(this.begin - this.length / 5, this.length),
      ArrowRight: () => this.view(this.begin + this.length / 5, this.length),
    };
    byId("zoom-in").onclick = actions["+"];
    byId("zoom-out").onclick = actions["-"];
    byId("zoom-reset").onclick = actions["0"];
    this.scroller.onkeydown = (key) => {
      if (key.key in actions) actions[key.key]();
    };
    this.scroller.onscroll = () => this.drawSoon();
    addEventListener("resize", () => this.drawSoon());

    this.canvas.onwheel = (wheel) => {
      if (wheel.ctrlKey || wheel.metaKey) {
        this.zoom(Math.exp(Math.max(-50, Math.min(wheel.deltaY, 50)) / 100), this.timeAt(wheel));
      } else if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
        this.view(this.begin + wheel.deltaX / this.scale, this.length);
      } else {
        return;
      }
      wheel.preventDefault();
    };

    let grip = null;
    this.canvas.onpointerdown = (pointer) => {
      grip = { x: pointer.clientX, begin: this.begin, hasMoved: false };
      this.canvas.setPointerCapture(pointer.pointerId);
    };
    this.canvas.onpointermove = (pointer) => {
      if (!grip) {
        this.hover(pointer);
        return;
      }
      grip.hasMoved = grip.hasMoved || Math.abs(pointer.clientX - grip.x) > 3;
      this.view(grip.begin - (pointer.clientX - grip.x) / this.scale, this.length);
    };
    this.canvas.onpointerup = (pointer) => {
      const block = grip && !grip.hasMoved && this.blockAt(this.rowAt(pointer), pointer);
      const length = block ? block.end - block.begin : 0;
      if (length) this.view(block.begin - length / 10, length * 1.2);
      grip = null;
    };
    this.canvas.onpointercancel = () => (grip = null);
    this.canvas.onpointerleave = hideTooltip;
  }

  /** @param {MouseEvent} pointer */
  rowAt(pointer) {
    const y = pointer.offsetY + this.scroller.scrollTop;
    const isInside = pointer.offsetX >= GUTTER && pointer.offsetY >= RULER_HEIGHT;
    return (isInside && this.rows.find((row) => y < row.top + row.height)) || {};
  }

  /**
   * @param {Row} row
   * @param {MouseEvent} pointer
   */
  blockAt({ blocks = [] }, pointer) {
    const time = this.timeAt(pointer);
    return [0, 3 / this.scale]
      .map((reach) => [blocks[firstBlockFrom(blocks, time - reach)], reach])
      .map(([block, reach]) => block && block.begin <= time + reach && block)
      .find(Boolean);
  }

  /**
   * What the thread's state was during a block, the longest first.
   * @param {Row} row
   * @param {Block} block
   */
  statesDuring(row, block) {
    const { blocks = [] } =
      this.rows.find((other) => other.thread === row.thread && other.track === "state") || {};
    const totals = new Map();
    let about = "";
    for (const state of blocks.slice(firstBlockFrom(blocks, block.begin))) {
      if (state.begin >= block.end) break;
      const overlap = Math.min(state.end, block.end) - Math.max(state.begin, block.begin);
      totals.set(state.name, (totals.get(state.name) || 0) + overlap);
      if (state.count > 1) about = "about ";
    }
    return [...totals].sort((a, b) => b[1] - a[1]).slice(0, 6)
      .map(([name, total]) => `${name}: ${about}${show.duration(total)}`);
  }

  /** @param {MouseEvent} pointer */
  hover(pointer) {
    const row = this.rowAt(pointer);
    const block = this.blockAt(row, pointer);
    const point = row.plot && row.plot.points.filter(([time]) => time <= this.timeAt(pointer)).pop();
    if (point) {
      const [time, least, most] = point;
      const value = least === most ? `${least}` : `${least} to ${most}`;
      showTooltip(pointer, [row.label, `${value} at ${show.duration(time)}`]);
    } else if (block) {
      const length = block.end - block.begin;
      showTooltip(pointer, [
        block.count > 1 ? `${block.name} and ${show.count(block.count - 1)} more` : block.name,
        `${length ? `${show.duration(length)} from` : "at"} ${show.duration(block.begin)}`,
        ...(block.count > 1 && block.busy ? [`they fill ${block.busy}% of this block`] : []),
        ...(row.track === "state" ? [] : this.statesDuring(row, block)),
      ]);
    } else {
      hideTooltip();
    }
  }

  drawSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { pen, canvas, scroller } = this;
    const style = getComputedStyle(canvas);
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    this.width = scroller.clientWidth;
    this.height = scroller.clientHeight;
    canvas.style.height = `${this.height}px`;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";

    for (const row of this.rows) {
      const y = row.top - scroller.scrollTop;
      if (y + row.height < RULER_HEIGHT || y > this.height) continue;
      pen.font = `${row.isHeading ? "bold " : ""}11px system-ui, sans-serif`;
      if (row.blocks) this.drawBlocks(row, y);
      if (row.plot) this.drawPlot(row.plot, y);
      this.drawLabel(row, y);
    }
    this.drawRuler();
  }

  /**
   * @param {Row} row
   * @param {number} y
   */
  drawLabel(row, y) {
    this.fill("panel", 0, y, GUTTER, row.height);
    if (!row.blocks) this.fill("rule", 0, y + 1, this.width, 1);
    this.pen.fillStyle = this.colour(row.blocks ? "faint" : "ink");
    this.pen.fillText(row.label, row.blocks ? 18 : 8, y + (row.blocks ? 8 : 12), GUTTER - 22);
    if (row.plot) {
      this.pen.fillStyle = this.colour("faint");
      const [least, most] = [row.plot.least, row.plot.most].map((value) => +value.toPrecision(6));
      this.pen.fillText(`${least} to ${most}`, 18, y + 28, GUTTER - 22);
    }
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
   * @param {Row} row
   * @param {number} y
   */
  drawBlocks({ blocks, track }, y) {
    const pen = this.pen;
    const thinnest = track === "events" ? 2 : 1;
    let drawnUntil = 0;
    for (let i = firstBlockFrom(blocks, this.begin); i < blocks.length; i++) {
      const block = blocks[i];
      const left = Math.max(this.xOf(block.begin), GUTTER);
      const right = Math.min(this.xOf(block.end), this.width);
      if (left > this.width) break;
      if (right < drawnUntil) continue;
      const width = Math.max(right - left - 0.5, thinnest);
      drawnUntil = left + width;
      pen.globalAlpha = block.count > 1 ? 0.55 : 1;
      pen.fillStyle = colourOf(block.name);
      pen.fillRect(left, y, width, ROW_HEIGHT - 1);
      pen.globalAlpha = 1;
      if (width > 28) {
        const text = block.count > 1 ? `${block.name} +${block.count - 1}` : block.name;
        const room = Math.floor((width - 6) / 6.2);
        pen.fillStyle = "#10151c";
        pen.fillText(text.length > room ? `${text.slice(0, room - 1)}…` : text, left + 3,
          y + ROW_HEIGHT / 2, width - 6);
      }
    }
  }

  /**
   * @param {{points: number[][], least: number, most: number}} plot
   * @param {number} y
   */
  drawPlot({ points, least, most }, y) {
    const pen = this.pen;
    const yOf = (value) =>
      y + PLOT_HEIGHT - 3 - ((value - least) / (most - least || 1)) * (PLOT_HEIGHT - 9);
    const xOf = (time) => Math.min(Math.max(this.xOf(time), 0), this.width);
    pen.fillStyle = pen.strokeStyle = this.colour("accent");
    pen.globalAlpha = 0.3;
    pen.beginPath();
    points.forEach(([time, low, high, last], i) => {
      const [left, right] = [xOf(time), xOf(i + 1 < points.length ? points[i + 1][0] : data.duration)];
      pen.fillRect(left, yOf(high), right - left, yOf(low) - yOf(high));
      pen.lineTo(left, yOf(last));
      pen.lineTo(right, yOf(last));
    });
    pen.globalAlpha = 1;
    pen.stroke();
  }

  drawRuler() {
    const pen = this.pen;
    const roughStep = Math.max(130 / this.scale, 1);
    const power = 10 ** Math.floor(Math.log10(roughStep));
    const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= roughStep);
    const end = this.begin + this.length;
    const unit = Math.min(Math.floor(Math.log10(end) / 3), 3);
    const decimals = Math.max(3 * unit - Math.floor(Math.log10(step)), 0);

    this.fill("panel", 0, 0, this.width, RULER_HEIGHT);
    pen.font = "11px system-ui, sans-serif";
    for (let time = Math.ceil(this.begin / step) * step; time <= end; time += step) {
      this.fill("rule", Math.round(this.xOf(time)), 4, 1, RULER_HEIGHT - 4);
      pen.fillStyle = this.colour("faint");
      const text = `${(time / 1000 ** unit).toFixed(decimals)} ${["ns", "µs", "ms", "s"][unit]}`;
      pen.fillText(text, this.xOf(time) + 4, 11);
    }
    for (const [from, until] of data.timeline.losses) {
      const left = Math.max(this.xOf(from), GUTTER);
      const right = Math.min(this.xOf(until), this.width);
      if (right >= left) this.fill("alarm", left, RULER_HEIGHT - 4, Math.max(right - left, 2), 4);
    }
    if (this.marker !== null && this.marker >= this.begin) {
      this.fill("accent", this.xOf(this.marker), 0, 1, this.height);
    }
  }
}
