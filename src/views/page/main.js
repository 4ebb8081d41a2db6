/* global data, byId, element, show, Timeline, startFlameGraph, addTable, startHistograms, startLog */

document.title = `${data.title} - Sillage report`;
byId("title").textContent = data.title;
byId("summary").textContent = `${show.count(data.eventCount)} events in ${
  show.duration(data.duration)}${data.hasLoss ? "" : ", none lost"}`;
for (const caveat of data.caveats) {
  element(byId("caveats"), "li", caveat, caveat.startsWith("LOST") ? "loss" : "");
}

startFlameGraph();
// The counts of events come first in the data, and belong next to the log.
[...data.tables.slice(1), ...data.tables.slice(0, 1)].forEach(addTable);
startHistograms();
startLog((time) => timeline.reveal(time));
// Last, because its width depends on whether the rest needs a scroll bar.
const timeline = new Timeline();

for (const section of document.querySelectorAll("section:not([hidden])")) {
  element(byId("contents"), "a", section.querySelector("h2").textContent).href = `#${section.id}`;
}
