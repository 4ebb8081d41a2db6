// Puts the page's parts together, and shows the chosen tab for the trace or the chosen stretch.
/* global Details, EventLog, FileSource, Layout, Selector, ServerSource, SqlBox, Tables, Timeline,
   TimelinePointer, address, byId, dealColours, element, readFindings, setNote, show,
   showExplanation, showFlameGraph, showHistograms, startKeys, startSplitter, totalsOfStretch */
/* exported showFailure */

/** The tabs that add up the trace, or the stretch. */
const TOTALS = ["tables", "flame", "latencies"];
const LONG_TRACE = 5e6;
const MANY_ROWS = 20000;

/** @param {?Error} error */
function showFailure(error) {
  Object.assign(byId("failure"), { textContent: error ? error.message : "", hidden: !error });
}

class Page {
  /**
   * @param {FileSource|ServerSource} source
   * @param {object} overview
   */
  constructor(source, overview) {
    const layout = new Layout(overview);
    source.labelOfThread = (id) => layout.labelOfThread(id);
    this.isLong = source.isLive && overview.eventCount > LONG_TRACE && layout.rows.length < MANY_ROWS;
    this.whole = this.findings = readFindings(overview);
    dealColours(this.whole.histograms.map(({ name }) => name.text));
    this.introduce(overview);
    this.timeline = new Timeline(source, overview, layout);
    this.selector = new Selector(this.timeline, (selection) => {
      this.details.show(selection);
      if (address.get("tab") === "explain") this.showTab();
    });
    this.details = new Details(this.timeline, this.selector, this.whole);
    this.pointer = new TimelinePointer(this.timeline, this.selector);
    this.log = new EventLog(this.timeline, this.selector);
    const tables = new Tables(this.selector);
    const sql = source.isLive && new SqlBox(this.timeline, this.selector);
    this.tabs = {
      tables: () => tables.show(this.findings),
      flame: this.whole.trees.length > 0 && (() => showFlameGraph(this.findings)),
      latencies: this.whole.histograms.length > 0 &&
        (() => showHistograms(this.findings, this.selector)),
      log: () => this.log.show(),
      explain: source.isLive && (() => showExplanation(source, this.timeline.selection)),
      sql: sql && (() => sql.show()),
    };
    for (const tab of byId("tabs").children) {
      tab.hidden = !this.tabs[tab.dataset.tab];
      tab.onclick = () => address.go({ tab: tab.dataset.tab });
    }
    byId("stretch").onclick = () => address.go({ stretch: null });

    address.watch(["stretch"], () => this.addUpStretch());
    address.watch(["tab", "table", "sort", "find", "tree", "focus", "search", "from", "sql"],
      () => this.showTab());
    this.selector.start();
    startSplitter();
    startKeys(this);
  }

  /** @param {object} overview */
  introduce({ title, eventCount, duration, hasLoss, caveats }) {
    document.title = `${title} - Sillage`;
    byId("title").textContent = title;
    byId("summary").textContent =
      `${show.count(eventCount)} events in ${show.duration(duration)}${hasLoss ? "" : ", none lost"}`;
    byId("caveats").hidden = !caveats.length;
    for (const caveat of caveats) {
      element(byId("caveats"), "li", caveat, caveat.startsWith("LOST") ? "loss" : "");
    }
  }

  showTab() {
    const tabs = [...byId("tabs").children];
    const chosen = tabs.find((tab) => !tab.hidden && tab.dataset.tab === address.get("tab")) || tabs[0];
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      byId(tab.dataset.tab).hidden = tab !== chosen;
    }
    byId("stretch-note").hidden = !TOTALS.includes(chosen.dataset.tab);
    this.tabs[chosen.dataset.tab]();
    // The timeline marks what a search has found, whichever tab is open.
    if (address.get("search") || this.timeline.found.length) this.log.show();
  }

  /** @param {boolean} isStale */
  markTotals(isStale) {
    for (const id of TOTALS) byId(id).classList.toggle("stale", isStale);
  }

  async addUpStretch() {
    const { source, layout } = this.timeline;
    const [begin, end = begin] = address.numbers("stretch") || [];
    const attempt = this.attempt = {};
    byId("stretch").hidden = begin === undefined;
    if (source.isLive) source.cancel("stretch");
    let findings = this.whole;
    if (begin !== undefined) {
      byId("stretch").textContent =
        `Only ${show.duration(end - begin)} from ${show.duration(begin)}  ✕`;
      setNote("stretch-note", ["Adding up the stretch…"]);
      this.markTotals(true);
      if (address.get("tab") === "log") this.log.show();
      if (this.isLong) this.previewStretch(begin, end, attempt).catch(showFailure);
      findings = await source.stretch(begin, end, layout.rows).catch((error) =>
        ({ caveats: [error.message], tables: [], trees: [], histograms: [], histogramCount: 0 }));
      if (attempt !== this.attempt) return;
    }
    this.attempt = null;
    this.showFindings(findings, findings.caveats
      .filter((caveat) => !this.whole.caveats.includes(caveat))
      .map((caveat) => caveat.replace("--begin and --end", "the stretch")));
  }

  /**
   * The server reads a trace from its start to add up a stretch, and the index is far quicker.
   * @param {number} begin
   * @param {number} end
   * @param {object} attempt
   */
  async previewStretch(begin, end, attempt) {
    const { source, layout } = this.timeline;
    const { blocks } = await source.picture(layout.rows, begin, end, 0);
    const findings = totalsOfStretch(begin, end, layout.rows, blocks);
    if (attempt !== this.attempt || findings.caveats.length) return;
    this.showFindings(findings, ["These are the timeline's sums. Reading the trace for the rest…"]);
  }

  /**
   * @param {object} findings
   * @param {string[]} notes
   */
  showFindings(findings, notes) {
    this.findings = findings;
    setNote("stretch-note", notes);
    this.markTotals(false);
    this.showTab();
  }
}

{
  const data = JSON.parse(byId("data").textContent);
  const source = data ? new FileSource(data) : new ServerSource();
  source.overview().then((overview) => (window.page = new Page(source, overview)), showFailure);
}
