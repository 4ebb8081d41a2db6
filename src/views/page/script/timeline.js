// Which part of the timeline is in view, and the pictures of it that the source has given.
/* global Painter, TOP_HEIGHT, address, byId, clamp, setNote, show, showFailure */
/* exported Timeline */

const SHORTEST_VIEW = 20;
const PIXELS_IN_STEP = 1.5;
const PICTURES_KEPT = 6;
/** So much more than the view is asked for on each side, so that a pan starts with no gap. */
const VIEW_MARGIN = 0.15;
const SCROLL_MARGIN = 200;

class Timeline {
  /**
   * @param {FileSource|ServerSource} source
   * @param {object} overview
   * @param {Layout} layout
   */
  constructor(source, overview, layout) {
    Object.assign(this, { source, overview, layout, losses: overview.losses });
    this.duration = Math.max(overview.duration, SHORTEST_VIEW);
    this.canvas = byId("timeline-canvas");
    this.scroller = byId("timeline-scroller");
    this.painter = new Painter(this);
    // What other parts of the page ask to have drawn.
    Object.assign(this, { selection: null, highlighted: null, flows: [], found: [] });
    byId("timeline").hidden = byId("splitter").hidden = !layout.rows.length;

    address.watch(["view"], () => this.takeView());
    address.watch(["threads", "open"], () => this.arrange());
    address.watch(["y"], () => this.takeScroll());
    address.watch(["stretch"], () => this.paintSoon());
    this.scroller.onscroll = () => address.drift({ y: Math.round(this.scroller.scrollTop) || null });
    new ResizeObserver(() => this.paintSoon()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.paintSoon();
    byId("thread-filter").oninput = (input) => address.drift({ threads: input.target.value, y: null });
    byId("fold-all").onclick = () => this.foldAll();
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-reset").onclick = () => address.go({ view: null });
  }

  /**
   * @param {number} begin
   * @param {number} length
   */
  bounded(begin, length) {
    const fitting = clamp(length, SHORTEST_VIEW, this.duration);
    return [clamp(begin + (length - fitting) / 2, 0, this.duration - fitting), fitting];
  }

  takeView() {
    const [begin, length = this.duration] = address.numbers("view") || [0];
    // The address has whole nanoseconds, which are too coarse for a drag at the deepest zoom.
    if (Math.round(this.begin) !== begin || Math.round(this.length) !== length) {
      [this.begin, this.length] = this.bounded(begin, length);
    }
    byId("timeline-range").textContent =
      `${show.duration(this.length)} from ${show.duration(this.begin)}`;
    this.paintSoon();
  }

  takeScroll() {
    const [y] = address.numbers("y") || [0];
    if (Math.abs(this.scroller.scrollTop - y) >= 1) this.scroller.scrollTop = y;
    this.paintSoon();
  }

  arrange() {
    this.layout.setModes(address.get("open"));
    this.layout.arrange(address.get("threads"));
    byId("thread-filter").value = address.get("threads");
    byId("fold-all").textContent = this.isAllFolded ? "Unfold all" : "Fold all";
    byId("timeline-extent").style.height = `${this.layout.height}px`;
    this.paintSoon();
  }

  get isAllFolded() {
    return this.layout.lines.every((line) => line.isHeading || !(line.group.key > 0));
  }

  foldAll() {
    address.go({ open: this.isAllFolded ? "all.1" : "all.0", y: null });
  }

  /**
   * @param {number} begin
   * @param {number} length
   */
  move(begin, length) {
    [this.begin, this.length] = this.bounded(begin, length);
    address.drift({ view: [this.begin, this.length] });
    this.paintSoon();
  }

  /**
   * @param {number} factor
   * @param {number} [time] that stays in its place
   */
  zoom(factor, time = this.focus) {
    const length = clamp(this.length * factor, SHORTEST_VIEW, this.duration);
    this.move(time - ((time - this.begin) * length) / this.length, length);
  }

  /** Where the keys zoom: at the mouse, or else at the selection, or else in the middle. */
  get focus() {
    const middle = this.selection ? (this.selection.begin + this.selection.end) / 2 : NaN;
    if (this.mouseX >= this.gutter) return this.timeAt(this.mouseX);
    return middle >= this.begin && middle <= this.begin + this.length ? middle
      : this.begin + this.length / 2;
  }

  /**
   * @param {number} begin
   * @param {number} length
   * @returns {number[]} a view that has that in its middle
   */
  viewAround(begin, length) {
    const room = length ? length * 1.5 : Math.min(this.length, this.duration / 50);
    return this.bounded(begin + (length - room) / 2, room);
  }

  /** @param {{row?: Row, thread: number}} place */
  linesOf({ row, thread }) {
    const own = row ? this.layout.lines.filter((line) => line.row === row) : [];
    const group = row ? row.group : this.layout.groupsByKey.get(`${thread}`);
    return own.length ? own : this.layout.lines.filter((line) => line.group === group);
  }

  /** @param {{row?: Row, thread: number}} place to unfold and to scroll to */
  reveal(place) {
    const { layout, scroller } = this;
    const group = place.row ? place.row.group : layout.groupsByKey.get(`${place.thread}`);
    if (!group) return;
    const mode = place.row ? layout.modeNeededBy(place.row) : 1;
    if (!this.linesOf(place).length) address.drift({ threads: null });
    if (layout.modeOf(group) < mode) address.drift({ open: layout.modesWith(group, mode) });

    const [line] = this.linesOf(place);
    const heading = layout.lines.find((other) => other.group === group);
    const room = scroller.clientHeight - TOP_HEIGHT;
    const y = line.top - TOP_HEIGHT - scroller.scrollTop;
    if (y >= 0 && y + line.height * (place.row ? 1 : 3) <= room) return;
    address.drift({ y: Math.round(Math.max(heading.top - room / 8, line.top - room / 2, TOP_HEIGHT)) -
      TOP_HEIGHT });
  }

  get gutter() {
    return this.width < 600 ? 112 : 180;
  }

  get width() {
    return this.size ? this.size[0] : this.scroller.clientWidth;
  }

  get height() {
    return this.size[1];
  }

  get scale() {
    return Math.max(this.width - this.gutter, 1) / this.length;
  }

  /** @param {number} time */
  xOf(time) {
    return this.gutter + (time - this.begin) * this.scale;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.begin + (x - this.gutter) / this.scale;
  }

  /**
   * The finest picture that covers the view or, until that comes, the one that covers the most.
   * @param {Row} row
   * @returns {Picture|undefined}
   */
  pictureOf(row) {
    const end = this.begin + this.length;
    const lack = (picture) => Math.max(picture.begin - this.begin, 0) + Math.max(end - picture.end, 0);
    return row.pictures.reduce((best, next) =>
      ((lack(next) - lack(best) || next.resolution - best.resolution) < 0 ? next : best),
        row.pictures[0]);
  }

  /** @param {Row} row */
  blocksOf(row) {
    return row.pictures.length ? this.pictureOf(row).blocks.get(row) : [];
  }

  /** @param {Row} row */
  isSharp(row) {
    const picture = this.pictureOf(row);
    return picture && picture.begin <= this.begin && picture.end >= this.begin + this.length &&
      picture.resolution <= (PIXELS_IN_STEP * 1.2) / this.scale;
  }

  /** @param {number} margin in pixels, above and below */
  rowsInView(margin) {
    const top = this.scroller.scrollTop;
    return this.layout.linesBetween(top - margin, top + this.height + margin)
      .map((line) => line.row).filter(Boolean);
  }

  /** One question at a time, so that a drag asks no faster than the server answers. */
  async load() {
    if (this.isLoading || this.rowsInView(0).every((row) => this.isSharp(row))) return;
    const rows = this.rowsInView(SCROLL_MARGIN).filter((row) => !this.isSharp(row));
    const margin = this.length * VIEW_MARGIN;
    this.isLoading = true;
    try {
      const picture = await this.source.picture(rows, this.begin - margin,
        this.begin + this.length + margin, PIXELS_IN_STEP / this.scale);
      // The first is usually of the whole trace, and so always has something to show.
      for (const { pictures } of rows) {
        if (pictures.push(picture) > PICTURES_KEPT) pictures.splice(1, 1);
      }
      showFailure(null);
      this.paintSoon();
    } catch (error) {
      showFailure(error);
    }
    this.isLoading = false;
  }

  paintSoon() {
    this.frame = this.frame || requestAnimationFrame(() => {
      this.frame = 0;
      this.size = [this.scroller.clientWidth, this.scroller.clientHeight];
      this.painter.paint();
      this.explain();
      this.load();
    });
  }

  explain() {
    const { leftOut, resolution } = this.overview;
    const isMerged = this.painter.hasWideMerged && !this.source.isLive;
    const isThinned = this.painter.hasThinnedPlot && this.rowsInView(0).some((row) =>
      row.isPlot && (this.source.isLive ? row.track === "heap" : resolution * this.scale > 8));
    setNote("timeline-note", [
      isMerged && `Summarised: slices within ${show.duration(resolution)} are merged.`,
      isThinned && "Of values close together, the least, the most and the last are plotted.",
      (isMerged || isThinned) && !this.source.isLive && "`sillage ui` has them all.",
      leftOut && `Left out: ${show.count(leftOut)} slices that are too deep, or of too many threads.`,
      this.losses.length && "Events were lost in the red stretches.",
    ]);
  }
}
