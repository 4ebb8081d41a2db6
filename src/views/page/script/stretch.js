// Adds up a stretch of the timeline, for a page that has no server to read the trace for it.
/* global nameOf, bisect */
/* exported totalsOfStretch, blocksWithin, timeWithin, MERGED */

const MERGED = nameOf("(merged slices)");
const TOTALLED_TRACKS = [
  ["spans", "spans", "Spans", "Span"],
  ["functions", "functions", "Functions", "Function"],
  ["system calls", "syscalls", "System calls", "System call"],
  ["waits", "locks", "Waits for locks", "Wait"],
  ["state", "threads", "Time on and off the CPU", "State"],
];

/**
 * @param {Block[]} blocks
 * @param {number} begin
 * @param {number} end
 */
function blocksWithin(blocks, begin, end) {
  return blocks.slice(bisect(blocks, (block) => block.reach < begin),
    bisect(blocks, (block) => block.begin <= end)).filter((block) => block.end >= begin);
}

/**
 * @param {Block} block
 * @param {number} begin
 * @param {number} end
 */
function timeWithin(block, begin, end) {
  return Math.round(((Math.min(block.end, end) - Math.max(block.begin, begin)) * block.busy) / 100);
}

/**
 * @param {{block: Block, node: FlameNode}[][]} above the thread's levels so far
 * @param {Block} block
 */
function callerOf(above, block) {
  for (let level = above.length - 1; level >= 0 && !block.isApart; level--) {
    const calls = above[level];
    const call = calls[bisect(calls, (other) => other.block.begin <= block.begin) - 1];
    if (call && !call.block.isApart && call.block.end >= block.end) return call.node;
  }
  return null;
}

/**
 * @param {FlameNode} parent
 * @param {Name} name
 * @returns {FlameNode}
 */
function childNamed(parent, name) {
  if (!parent.byName.has(name)) {
    const child = { name, calls: 0, total: 0, self: 0, depth: parent.depth + 1, parent, children: [] };
    parent.byName.set(name, Object.assign(child, { byName: new Map(), longest: { length: -1 } }));
    parent.children.push(child);
  }
  return parent.byName.get(name);
}

/**
 * @param {number} begin
 * @param {number} end
 * @param {Row[]} rows of one track, each thread's together and in order
 * @param {Map<Row, Block[]>} blocks
 */
function treeOfStretch(begin, end, rows, blocks) {
  const root = { name: nameOf("all"), total: 0, self: 0, depth: 0, children: [], byName: new Map() };
  let above = [];
  rows.forEach((row, i) => {
    if (i && rows[i - 1].thread !== row.thread) above = [];
    above.push(blocksWithin(blocks.get(row), begin, end).map((block) => {
      const parent = callerOf(above, block) || root;
      const node = childNamed(parent, block.count > 1 ? MERGED : block.name);
      const time = timeWithin(block, begin, end);
      const length = block.end - block.begin;
      node.calls += block.count;
      node.total += time;
      node.self += time;
      parent.self -= time;
      if (block.count === 1 && length > node.longest.length) {
        node.longest = { thread: row.thread, begin: block.begin, length };
      }
      return { block, node };
    }));
  });
  root.total = -root.self;
  return root;
}

/** @param {FlameNode} root whose children it also sorts */
function rowsOfTree(root) {
  const sums = new Map();
  const visit = (node, callers) => {
    const sum = sums.get(node.name) || { self: 0, total: 0, calls: 0, longest: node.longest };
    sums.set(node.name, sum);
    node.self = Math.max(node.self, 0);
    sum.self += node.self;
    sum.total += callers.includes(node.name) ? 0 : node.total;
    sum.calls += node.calls;
    if (node.longest.length > sum.longest.length) sum.longest = node.longest;
    node.children.sort((a, b) => b.total - a.total);
    for (const child of node.children) visit(child, [...callers, node.name]);
  };
  root.children.sort((a, b) => b.total - a.total).forEach((child) => visit(child, []));
  return [...sums].sort((a, b) => b[1].self - a[1].self).map(([name, sum]) => {
    const instance = name === MERGED ? null : sum.longest;
    const cells = [sum.self, sum.total, sum.calls, instance && instance.length, name.text];
    return { cells, name: instance && name, instance };
  });
}

/**
 * @param {number} begin
 * @param {number} end
 * @param {Row[]} rows
 * @param {Map<Row, Block[]>} blocks
 */
function totalsOfStretch(begin, end, rows, blocks) {
  const findings = { caveats: [], tables: [], trees: [], histograms: [], histogramCount: 0 };
  for (const [track, key, title, heading] of TOTALLED_TRACKS) {
    const root = treeOfStretch(begin, end, rows.filter((row) => row.track === track), blocks);
    const sums = rowsOfTree(root);
    const columns = [["self", "Self", "duration"], ["total", "Total", "duration"],
      ["calls", "Calls", "count"], ["max", "Max", "duration"], ["name", heading, "text"]];
    if (!sums.length) continue;
    findings.tables.push({
      key, title, rows: sums, rowCount: sums.length,
      columns: columns.map((column) => ({ key: column[0], title: column[1], type: column[2] })),
    });
    if (root.total && (track === "spans" || track === "functions")) {
      findings.trees.unshift({ key: title, title, unit: "calls", threshold: 0, root });
    }
    if (sums.some((row) => !row.instance)) {
      findings.caveats = ["Short slices that this file has merged are counted as (merged slices), " +
        "and not under their names. For exact figures, use `sillage ui`."];
    }
  }
  return findings;
}
