// What the page's parts share. Traced text only ever goes into textContent or onto a canvas.
/* exported byId, element, button, addSwatch, addChoices, leadsTo, show, colourOf, dealColours,
   showTooltip, hideTooltip, setNote, hasWords, bisect, clamp */
"use strict";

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
 * @param {HTMLElement} parent
 * @param {string} text
 * @param {function(): void} action
 * @param {string} [className]
 */
function button(parent, text, action, className) {
  return Object.assign(element(parent, "button", text, className), { onclick: action });
}

/**
 * @param {HTMLElement} parent
 * @param {string} name whose colour goes before the parent's text
 */
function addSwatch(parent, name) {
  const swatch = element(parent, "span", "", "swatch");
  swatch.style.background = colourOf(name);
  parent.prepend(swatch);
}

/**
 * @param {HTMLElement} parent
 * @param {{key: string, title: string}[]} choices
 * @param {{key: string}} chosen
 * @param {function(string): void} choose
 */
function addChoices(parent, choices, chosen, choose) {
  const hadFocus = parent.contains(document.activeElement);
  parent.textContent = "";
  for (const choice of choices) {
    const chip = button(parent, choice.title, () => choose(choice.key));
    chip.setAttribute("aria-pressed", choice === chosen);
    if (hadFocus && choice === chosen) chip.focus();
  }
}

/**
 * Makes one of many siblings act as a link. Tab stops once among them, and the arrows go on.
 * @param {HTMLElement} item
 * @param {function(): void} action
 */
function leadsTo(item, action) {
  const family = item.parentElement;
  item.tabIndex = family.querySelector(":scope > [tabindex='0']") ? -1 : 0;
  item.dataset.leads = "";
  item.onclick = () => {
    for (const other of family.querySelectorAll(":scope > [aria-selected]")) {
      other.removeAttribute("aria-selected");
    }
    item.setAttribute("aria-selected", true);
    action();
  };
  item.onfocus = () => {
    family.querySelector(":scope > [tabindex='0']").tabIndex = -1;
    item.tabIndex = 0;
  };
  item.onkeydown = (press) => {
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[press.key];
    if (press.altKey || (!step && press.key !== "Enter")) return;
    press.preventDefault();
    const items = [...family.querySelectorAll(":scope > [data-leads]")];
    if (step) (items[items.indexOf(item) + step] || item).focus();
    else item.click();
  };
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

/** By the type of a column. A time counts from the start of the trace. */
const show = {
  text: (text) => text,
  count: (count) => count.toLocaleString("en"),
  duration: (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"], 2),
  size: (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"], 1),
  time: (nanoseconds) => (nanoseconds / 1e9).toFixed(9).replace(/(...)(...)$/, "\u202f$1\u202f$2 s"),
  real: (value) => value.toLocaleString("en", { maximumSignificantDigits: 15 }),
};

// Green, orange and grey are left to threads' states, so that those can be told at a glance.
const PALETTE = ["#8db8ee", "#e9c46f", "#c3a6ea", "#7fd0c6", "#ee9fb4", "#b9d27f", "#9aa7e6", "#e5ad8f",
  "#86cbe8", "#dba3d8", "#d6cf8b", "#a3c9b4", "#b7c9f2", "#f2d9a0", "#d9c5f2", "#aee2db", "#f4c2cf",
  "#d3e3ab", "#7ba6d6", "#cdb195"];
const colours = new Map([
  ["running", "hsl(140 42% 58%)"],
  ["preempted", "hsl(24 92% 62%)"],
  ["woken, waiting for a CPU", "hsl(42 95% 58%)"],
]);

/** @param {string[]} names that matter the most, and so must not share a colour by chance */
function dealColours(names) {
  names.slice(0, PALETTE.length).forEach((name, i) => colours.set(name, PALETTE[i]));
}

/** @param {string} name */
function colourOf(name) {
  if (!colours.has(name)) {
    let hash = 0;
    for (const character of name) hash = Math.imul(hash ^ character.codePointAt(0), 0x9e3779b1) >>> 3;
    colours.set(name, /^(blocked( in |$)|\(merged)/.test(name) ? "hsl(220 10% 76%)"
      : PALETTE[(hash >>> 8) % PALETTE.length]);
  }
  return colours.get(name);
}

/**
 * @param {MouseEvent} pointer
 * @param {Array<string|false|0>} lines of which only the strings are shown
 */
function showTooltip(pointer, lines) {
  const tooltip = byId("tooltip");
  tooltip.textContent = lines.filter(Boolean).join("\n");
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const left = Math.min(pointer.clientX + 14, innerWidth - tooltip.offsetWidth - 24);
  const isLow = pointer.clientY + 24 + tooltip.offsetHeight > innerHeight;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${pointer.clientY + (isLow ? -10 - tooltip.offsetHeight : 18)}px`;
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

/**
 * @param {string} text
 * @param {string} words
 */
function hasWords(text, words) {
  const lower = text.toLowerCase();
  return words.toLowerCase().split(/\s+/).every((word) => lower.includes(word));
}

/**
 * @template T
 * @param {T[]} items
 * @param {function(T): boolean} isBefore
 * @returns {number} how many come before the boundary
 */
function bisect(items, isBefore) {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >> 1;
    if (isBefore(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.max(Math.min(value, most), least);
}
