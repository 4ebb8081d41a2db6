// All that makes up the view is in the address, so that links, reloading and Back work.
/* exported address */

const SETTLE_MILLISECONDS = 300;

/** Each part is a text, and "" if it is absent. */
const address = {
  parts: new URLSearchParams(location.hash.slice(1)),
  watchers: [],
  timer: 0,

  /** @param {string} name */
  get(name) {
    return this.parts.get(name) || "";
  },

  /**
   * @param {string} name
   * @returns {?number[]} the numbers of a part, unless it is absent or is not that
   */
  numbers(name) {
    const numbers = this.get(name).split("_").map(Number);
    return this.get(name) && numbers.every(Number.isFinite) ? numbers : null;
  },

  /**
   * Calls back now, and whenever one of the parts changes.
   * @param {string[]} names
   * @param {function(): void} update
   */
  watch(names, update) {
    this.watchers.push({ names, update });
    update();
  },

  /** @param {URLSearchParams} parts */
  become(parts) {
    const old = this.parts;
    this.parts = parts;
    for (const { names, update } of this.watchers) {
      if (names.some((name) => old.get(name) !== parts.get(name))) update();
    }
  },

  /** @param {Object<string, string|number|number[]|null>} changes */
  merge(changes) {
    const parts = new URLSearchParams(this.parts);
    for (const [name, value] of Object.entries(changes)) {
      if (!value && value !== 0) parts.delete(name);
      else parts.set(name, Array.isArray(value) ? value.map(Math.round).join("_") : value);
    }
    return parts;
  },

  write() {
    clearTimeout(this.timer);
    history.replaceState(null, "", `#${this.parts}`);
  },

  /**
   * A small change, such as a pan, to which Back does not return. Browsers limit how often the
   * address may be written.
   * @param {Object<string, string|number|number[]|null>} changes
   */
  drift(changes) {
    this.become(this.merge(changes));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.write(), SETTLE_MILLISECONDS);
  },

  /**
   * A jump, which Back undoes.
   * @param {Object<string, string|number|number[]|null>} changes
   */
  go(changes) {
    const parts = this.merge(changes);
    if (`${parts}` === `${this.parts}`) return;
    this.write();
    history.pushState(null, "", `#${parts}`);
    this.become(parts);
  },
};

addEventListener("popstate", () => {
  clearTimeout(address.timer);
  address.become(new URLSearchParams(location.hash.slice(1)));
});
