// The filter language, for a page that has no server to ask. src/shared/filter defines it.
/* exported splitSearch, compileFilter */

const FILTER_START = /(^|\s)[-!(~\s]*[$\w.[\]]+\s*([=!<>]=|[<>&]\s*-?[\d"]|\s[<>&])/;
const FILTER_TOKEN =
  /\s*("(?:[^"\\]|\\.)*"|0x[\da-f]+|\d*\.\d+(?:e[-+]?\d+)?|\d+|[$\w.]+|[=!<>]=|&&|\|\||<<|>>|\S)/giy;

/** From the loosest to the tightest. Unlike C's, those on bits bind more tightly than `==`. */
const FILTER_LEVELS = [
  { "||": (a, b) => Number(isTrue(a) || isTrue(b)) },
  { "&&": (a, b) => Number(isTrue(a) && isTrue(b)) },
  { "==": (a, b) => Number(areEqual(a, b)), "!=": (a, b) => Number(!areEqual(a, b)) },
  {
    "<": (a, b) => Number(order(a, b) < 0),
    "<=": (a, b) => Number(order(a, b) <= 0),
    ">": (a, b) => Number(order(a, b) > 0),
    ">=": (a, b) => Number(order(a, b) >= 0),
  },
  { "|": (a, b) => bits(a) | bits(b) },
  { "^": (a, b) => bits(a) ^ bits(b) },
  { "&": (a, b) => bits(a) & bits(b) },
  {
    "<<": (a, b) => BigInt.asIntN(64, bits(a) << distance(b)),
    ">>": (a, b) => BigInt.asIntN(64, BigInt.asUintN(64, bits(a)) >> distance(b)),
  },
];
const FILTER_SIGNS = {
  "!": (a) => Number(!isTrue(a)),
  "-": (a) => -numeric(a),
  "+": (a) => numeric(a),
  "~": (a) => ~bits(a),
};

/** Thrown for an event that lacks a field, or has one of another type. It fails the filter. */
const UNFIT = new Error("The filter does not fit the event");

/** @typedef {bigint|number|{text: string, pattern?: RegExp}} FilterValue */

/** @param {FilterValue} value */
function numeric(value) {
  if (typeof value === "object") throw UNFIT;
  return value;
}

/** @param {FilterValue} value */
function isTrue(value) {
  return Number(numeric(value)) !== 0;
}

/** @param {FilterValue} value */
function bits(value) {
  if (!Number.isInteger(Number(numeric(value)))) throw UNFIT;
  return BigInt(value);
}

/** @param {FilterValue} value of a shift */
function distance(value) {
  if (bits(value) < 0 || bits(value) > 63) throw UNFIT;
  return bits(value);
}

/**
 * @param {FilterValue} left
 * @param {FilterValue} right
 */
function order(left, right) {
  const [a, b] = typeof left === "object" && typeof right === "object"
    ? [left.text, right.text] : [numeric(left), numeric(right)];
  return a < b ? -1 : a > b ? 1 : a <= b ? 0 : NaN;
}

/**
 * @param {FilterValue} left
 * @param {FilterValue} right
 */
function areEqual(left, right) {
  const [text, literal] = left.pattern ? [right, left] : [left, right];
  return literal.pattern && typeof text === "object" ? literal.pattern.test(text.text)
    : order(left, right) === 0;
}

/** @param {string} quoted */
function stringLiteral(quoted) {
  const text = quoted.slice(1, -1);
  const pattern = text.replace(/\\?[^]/g, (piece) =>
    (piece === "*" ? "[^]*" : piece.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, "\\$&")));
  return { text: text.replace(/\\([^])/g, "$1"), pattern: new RegExp(`^${pattern}$`) };
}

/**
 * @param {TraceEvent} event
 * @param {string} name
 * @param {?number} index into an array
 * @returns {FilterValue}
 */
function valueOfField(event, name, index) {
  const isContext = name.startsWith("$ctx.");
  const field = (isContext ? event.contexts : event.fields)
    .find((other) => other.name === name.slice(isContext ? "$ctx.".length : 0));
  if (!field || (field.type === "other") !== (index !== null)) throw UNFIT;
  if (field.type === "text") return { text: field.value };
  if (field.type === "real") return Number(field.value.replace(/"/g, ""));

  const shown = index === null ? field.value : field.value.slice(1, -1).split(", ")[index] || "";
  const [, digits] = /(?:^|\()(0x[\da-f]+|-?\d+)\)?$/.exec(shown) || [];
  if (!digits) throw UNFIT;
  return BigInt.asIntN(64, BigInt(digits));
}

class FilterParser {
  /** @param {string} text */
  constructor(text) {
    this.tokens = [...text.matchAll(FILTER_TOKEN)].map((match) => match[1]);
  }

  /** @param {string} wanted */
  fail(wanted) {
    const found = this.tokens.length ? `\`${this.tokens[0]}\`` : "its end";
    throw new Error(`The filter needs ${wanted} at ${found}`);
  }

  /** @param {string} token */
  expect(token) {
    if (this.tokens[0] !== token) this.fail(`\`${token}\``);
    this.tokens.shift();
  }

  /** @returns {function(TraceEvent): FilterValue} */
  operand() {
    const token = this.tokens[0] || "";
    if (!/^([-+!~(]$|"[^]|[$\w.])/.test(token)) this.fail("a field, a number or a string");
    this.tokens.shift();
    if (token === "(") {
      const inner = this.expression(0);
      this.expect(")");
      return inner;
    }
    if (/^[-+!~]/.test(token)) {
      const inner = this.operand();
      return (event) => FILTER_SIGNS[token](inner(event));
    }
    if (/^["\d.]/.test(token)) {
      const value = token[0] === '"' ? stringLiteral(token) : token.includes(".") ? Number(token)
        : BigInt.asIntN(64, BigInt(token.replace(/^0(?=[0-7]+$)/, "0o")));
      return () => value;
    }
    if (token.replace(/^\$ctx\./, "").includes(".")) {
      throw new Error("This page can't filter on a member of a field. `sillage ui` can");
    }
    let index = null;
    if (this.tokens[0] === "[") {
      index = Number(this.tokens.splice(0, 2)[1]);
      this.expect("]");
    }
    return (event) => valueOfField(event, token, index);
  }

  /** @param {number} level */
  expression(level) {
    if (level === FILTER_LEVELS.length) return this.operand();
    let left = this.expression(level + 1);
    while (Object.keys(FILTER_LEVELS[level]).includes(this.tokens[0])) {
      const [first, apply] = [left, FILTER_LEVELS[level][this.tokens.shift()]];
      const second = this.expression(level + 1);
      left = (event) => apply(first(event), second(event));
    }
    return left;
  }
}

/**
 * @param {string} text
 * @returns {function(TraceEvent): boolean}
 */
function compileFilter(text) {
  const parser = new FilterParser(text);
  const evaluate = parser.expression(0);
  if (parser.tokens.length) parser.fail("an operator");
  return (event) => {
    try {
      return isTrue(evaluate(event));
    } catch (error) {
      if (error !== UNFIT) throw error;
      return false;
    }
  };
}

/** @param {string} search some words, a filter, or words and then a filter */
function splitSearch(search) {
  const { index } = FILTER_START.exec(search) || { index: search.length };
  return {
    words: search.slice(0, index).trim().replace(/\s+/g, " "),
    filter: search.slice(index).trim(),
  };
}
