// The keys, which work wherever the focus is outside a text box, and the list of them.
/* global NO_SELECTION, address, byId, element, showFailure */
/* exported startKeys */

const MOUSE_HELP = [
  ["Drag", "Move the timeline"],
  ["Ctrl + wheel", "Zoom, as the wheel alone does over the ruler"],
  ["Click", "Select a slice, zoom in on merged ones, or fold a thread"],
  ["Double click", "Zoom to a slice"],
  ["Shift + drag", "Select a stretch for the tables and the flame graph, as a drag on the ruler does"],
];

/** @param {{timeline: Timeline, selector: Selector, log: EventLog}} page */
function keyTable({ timeline, selector, log }) {
  const pan = (share) => timeline.move(timeline.begin + timeline.length * share, timeline.length);
  const timed = () => (timeline.selection && timeline.selection.begin !== undefined
    ? [timeline.selection.begin, timeline.selection.end] : null);
  const hasRow = () => timed() && timeline.selection.row;
  const along = (step) => (hasRow() ? selector.stepAlong(step).catch(showFailure) : pan(step / 5));
  const across = (step) =>
    (hasRow() ? selector.stepAcross(step) : timeline.scroller.scrollBy(0, 60 * step));
  const frame = ([begin, end] = [0, timeline.duration]) =>
    address.go({ view: timeline.viewAround(begin, end - begin) });
  const tabs = () => [...byId("tabs").children].filter((tab) => !tab.hidden);
  return [
    ["W +", "Zoom in", () => timeline.zoom(2 / 3), "="],
    ["S -", "Zoom out", () => timeline.zoom(3 / 2)],
    ["A D", "Move left or right", (key) => pan(key === "A" ? -0.15 : 0.15)],
    ["0", "Show the whole trace", () => address.go({ view: null })],
    ["Enter", "Select the longest slice in view", () => selector.selectLongest()],
    ["← →", "Select the last or next slice of the row, or move", (key) => along(key === "←" ? -1 : 1)],
    ["↑ ↓", "Select the slice above or below, or scroll", (key) => across(key === "↑" ? -1 : 1)],
    ["F", "Zoom to the selection", () => frame(timed() || address.numbers("stretch") || undefined)],
    ["M", "Make the selected slice, or else the view, the stretch", () => address.go({
      stretch: timed() && timed()[1] > timed()[0] ? timed()
        : [timeline.begin, timeline.begin + timeline.length],
    })],
    timeline.source.isLive && ["E", "Explain the selected slice", () => address.go({ tab: "explain" })],
    ["C", "Fold or unfold all threads", () => timeline.foldAll()],
    ["/", "Search the events", () => byId("search").select()],
    ["N P", "Go to the next or previous event that was found", (key) => log.step(key === "N" ? 1 : -1)],
    [tabs().map((tab, i) => i + 1).join(" "), "Choose a tab", (key) => tabs()[key - 1].click()],
    ["Esc", "Clear the selection, and then the stretch",
      () => address.go(timeline.selection ? NO_SELECTION : { stretch: null })],
    ["?", "Show this list", () => byId("keys").showModal()],
  ].filter(Boolean);
}

/** @param {object} page as for keyTable() */
function startKeys(page) {
  const names = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
  const actions = new Map();
  const addRow = (keys, help) => {
    const row = element(byId("key-rows"), "tr");
    const cell = element(row, "td");
    for (const key of keys) element(cell, "kbd", key);
    element(row, "td", help);
  };
  for (const [keys, help, action, ...unlisted] of keyTable(page)) {
    for (const key of [...keys.split(" "), ...unlisted]) actions.set(key, action);
    addRow(keys.split(" "), help);
  }
  for (const [gesture, help] of MOUSE_HELP) addRow([gesture], help);

  byId("show-keys").onclick = () => byId("keys").showModal();
  addEventListener("keydown", (press) => {
    const { target } = press;
    const key = names[press.key] || (press.key.length === 1 ? press.key.toUpperCase() : press.key);
    if (target.matches("input, textarea")) {
      if (key === "Esc") target.blur();
      return;
    }
    if (press.defaultPrevented || press.ctrlKey || press.metaKey || press.altKey || byId("keys").open ||
        (key === "Enter" && target.matches("button")) || !actions.has(key)) return;
    press.preventDefault();
    actions.get(key)(key);
  });
}
