// What the page's parts share. Traced text only ever goes into textContent or onto a canvas.
/* exported data, byId, element, show, colourOf, showTooltip, hideTooltip, setNote */
"use strict";

/** As page.c writes it. Times are nanoseconds from the first event. */
const data = JSON.parse(document.getElementById("data").textContent);

/** @param {string} id */
function byId(id) {
  return document.getElementById(id);
}

/**
 * @param {HTMLElement} parent
 * @param {string} tag
 * @param {string} [text]
 * @param {string} [className]
 */
function element(parent, tag, text, className) {
  const child = parent.appendChild(document.createElement(tag));
  if (text) child.textContent = text;
  if (className) child.className = className;
  return child;
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 * @param {number} decimals
 */
function scaled(value, step, units, decimals) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; unit++) value /= step;
  return `${value.toFixed(unit ? decimals : 0)} ${units[unit]}`;
}

/** By the type of a column. */
const show = {
  text: (text) => text,
  count: (count) => count.toLocaleString("en"),
  duration: (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"], 2),
  size: (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"], 1),
};

const colours = new Map([
  ["running", "hsl(135 45% 60%)"],
  ["preempted", "hsl(25 90% 66%)"],
  ["woken, waiting for a CPU", "hsl(45 90% 62%)"],
]);

/** @param {string} name */
function colourOf(name) {
  if (!colours.has(name)) {
    let hash = 0;
    for (const character of name) hash = Math.imul(hash ^ character.codePointAt(0), 0x1000193);
    const isBlocked = /^blocked( in |$)/.test(name);
    colours.set(name, isBlocked ? "hsl(220 12% 80%)" : `hsl(${(hash >>> 0) % 360} 62% 75%)`);
  }
  return colours.get(name);
}

/**
 * @param {MouseEvent} pointer
 * @param {string[]} lines
 */
function showTooltip(pointer, lines) {
  const tooltip = byId("tooltip");
  tooltip.textContent = lines.join("\n");
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const left = Math.min(pointer.clientX + 14, innerWidth - tooltip.offsetWidth - 24);
  const top = Math.min(pointer.clientY + 16, innerHeight - tooltip.offsetHeight - 4);
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${top}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/**
 * @param {string} id
 * @param {Array<string|false|0>} sentences of which only the strings are shown
 */
function setNote(id, sentences) {
  byId(id).textContent = sentences.filter(Boolean).join(" ");
}
