// The flame graphs, with callers above the functions that they call.
/* global Selector, addChoices, address, byId, colourOf, element, hideTooltip, leadsTo, setNote, show,
   showTooltip */
/* exported showFlameGraph */

const BOX_HEIGHT = 19;
const NARROWEST_BOX = 1 / 1000;

/**
 * @typedef {{name: Name, calls: number, total: number, self: number, depth: number,
 *            parent: ?FlameNode, children: FlameNode[]}} FlameNode
 */

/**
 * @param {FlameNode} node
 * @returns {number[]} its place among its siblings, after those of its callers
 */
function pathOf(node) {
  return node.parent ? [...pathOf(node.parent), node.parent.children.indexOf(node)] : [];
}

/**
 * @param {{root: FlameNode, unit: string}} tree
 * @param {FlameNode} focus the node that takes the whole width
 * @param {boolean} takesFocus
 */
function drawFlameGraph({ root, unit }, focus, takesFocus) {
  const boxes = byId("flame-boxes");
  let deepest = 0;
  const addBox = (node, left, width) => {
    const box = element(boxes, "div", width > 0.02 ? node.name.text : "", "flame-box");
    Object.assign(box.style, {
      left: `${left * 100}%`,
      width: `${width * 100}%`,
      top: `${node.depth * BOX_HEIGHT}px`,
      background: colourOf(node.parent ? node.name.text : "blocked"),
      opacity: node.depth < focus.depth ? 0.55 : 1,
    });
    leadsTo(box, () => {
      hideTooltip();
      address.go(Selector.parts(node.parent && node.name, { focus: pathOf(node).join("_") }));
    });
    box.onmousemove = (pointer) => showTooltip(pointer, [
      node.name.text,
      `${show.duration(node.total)} in all (${((100 * node.total) / root.total).toFixed(1)}%)`,
      node.parent && `${show.duration(node.self)} in itself, ${unit}: ${show.count(node.calls)}`,
      node.name.source,
    ]);
    if (takesFocus && node === focus) box.focus({ preventScroll: true });
    deepest = Math.max(deepest, node.depth);
  };
  const addBranch = (node, left) => {
    addBox(node, left, node.total / focus.total);
    for (const child of node.children) {
      if (child.total / focus.total >= NARROWEST_BOX) addBranch(child, left);
      left += child.total / focus.total;
    }
  };
  const addCallers = (node) => node && (addCallers(node.parent), addBox(node, 0, 1));

  addCallers(focus.parent);
  addBranch(focus, 0);
  boxes.style.height = `${(deepest + 1) * BOX_HEIGHT + 8}px`;
}

/** @param {{trees: object[]}} findings */
function showFlameGraph({ trees }) {
  const boxes = byId("flame-boxes");
  const tree = trees.find(({ key }) => key === address.get("tree")) || trees[0];
  const hadFocus = boxes.contains(document.activeElement);
  addChoices(byId("flame-choice"), trees, tree, (key) => address.go({ tree: key, focus: null }));
  boxes.textContent = "";
  boxes.onmouseleave = hideTooltip;
  setNote("flame-note", [
    tree ? "Width is total time, over all threads. Click to zoom in." : "There are no calls to draw.",
    tree && tree.threshold &&
      `Summarised: paths of less than ${show.duration(tree.threshold)} are not drawn.`,
  ]);
  if (!tree) return;
  const focus = (address.numbers("focus") || [])
    .reduce((node, i) => node.children[i] || node, tree.root);
  drawFlameGraph(tree, focus, hadFocus);
}
