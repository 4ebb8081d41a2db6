// The histograms of durations, each of whose bars leads to a call that took so long.
/* global addSwatch, address, bisect, button, byId, element, hasWords, hideTooltip, leadsTo, setNote,
   show, showTooltip */
/* exported addHistogram, showHistograms */

const HISTOGRAMS_SHOWN = 24;

/**
 * @param {HTMLElement} figure
 * @param {object} histogram as readFindings() gives it
 * @param {Selector} selector
 * @param {number} [own] a duration whose bar stands out
 */
function addHistogram(figure, { name, bars, median, p99, max, slowest }, selector, own) {
  element(figure, "div", `median ${show.duration(median)} · 99% ${show.duration(p99)}`, "note");
  const row = element(figure, "div", "", "bars");
  const tallest = Math.log1p(Math.max(...bars.map(({ count }) => count)));
  const ownBar = own === undefined ? -1 : Math.max(bisect(bars, ({ least }) => least <= own) - 1, 0);
  bars.forEach(({ least, count, example }, i) => {
    const bar = element(row, "div", "", i === ownBar ? "own" : "");
    const range =
      `from ${show.duration(least)} to ${show.duration(bars[i + 1] ? bars[i + 1].least : max)}`;
    bar.style.setProperty("--share", `${count && Math.max((100 * Math.log1p(count)) / tallest, 5)}%`);
    bar.setAttribute("aria-label", `${count} ${range}`);
    bar.onmousemove = (pointer) =>
      showTooltip(pointer, [show.count(count), range, example && "Click to see one."]);
    if (example) {
      leadsTo(bar, () => {
        hideTooltip();
        selector.goTo(example, name);
      });
    }
  });
  row.onmouseleave = hideTooltip;
  const axis = element(figure, "div", "", "axis");
  element(axis, "span", show.duration(bars[0].least));
  if (!slowest.length) element(axis, "span", show.duration(max));
  else button(axis, `max ${show.duration(max)}`, () => selector.goTo(slowest[0], name), "link");
}

/**
 * @param {{histograms: object[], histogramCount: number}} findings
 * @param {Selector} selector
 */
function showHistograms({ histograms, histogramCount }, selector) {
  const found = histograms.filter(({ name }) => hasWords(name.text, address.get("find")));
  byId("latencies-search").value = address.get("find");
  byId("latencies-search").oninput = (input) => address.drift({ find: input.target.value });
  byId("histograms").textContent = "";
  for (const histogram of found.slice(0, HISTOGRAMS_SHOWN)) {
    const figure = element(byId("histograms"), "figure");
    const caption = element(figure, "figcaption", histogram.name.text);
    caption.title = histogram.name.text;
    addSwatch(caption, histogram.name.text);
    addHistogram(figure, histogram, selector);
  }
  setNote("latencies-note", [
    histograms.length ? "Both axes are logarithmic." : "There are no histograms of this.",
    found.length > HISTOGRAMS_SHOWN && `Search to see the other ${found.length - HISTOGRAMS_SHOWN}.`,
    histograms.length < histogramCount &&
      `The page has the ${histograms.length} that took the most time, of ${
        show.count(histogramCount)}.`,
  ]);
}
