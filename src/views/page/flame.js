// The flame graph, with callers above the functions that they call.
/* global data, byId, element, show, colourOf, showTooltip, hideTooltip, setNote */
/* exported startFlameGraph */

const BOX_HEIGHT = 18;
const NARROWEST_BOX = 1 / 1500;

/**
 * @typedef {{name: string, calls: number, total: number, self: number, depth: number,
 *            parent: ?FlameNode, children: FlameNode[]}} FlameNode
 */

/**
 * @param {{title: string, total: number, nodes: number[][]}} tree each node before its children
 * @returns {FlameNode}
 */
function decodeTree({ title, total, nodes }) {
  const path = [{ name: title, total, depth: 0, parent: null, children: [] }];
  for (const [depth, name, calls, nodeTotal, self] of nodes) {
    const parent = path[depth - 1];
    path[depth] = {
      name: data.names[name], calls, total: nodeTotal, self, depth, parent, children: [],
    };
    parent.children.push(path[depth]);
  }
  return path[0];
}

/** @param {FlameNode} focus the node that takes the whole width */
function drawFlameGraph(focus) {
  const boxes = byId("flame-boxes");
  let deepest = 0;
  const addBox = (node, left, width) => {
    const box = element(boxes, "div", width > 0.02 ? node.name : "", "flame-box");
    Object.assign(box.style, {
      left: `${left * 100}%`,
      width: `${width * 100}%`,
      top: `${node.depth * BOX_HEIGHT}px`,
      background: colourOf(node.name),
      opacity: node.depth < focus.depth ? 0.55 : 1,
    });
    box.onclick = () => drawFlameGraph(node);
    box.onmousemove = (pointer) => showTooltip(pointer, [
      node.name,
      `${show.duration(node.total)} in all`,
      ...(node.parent ? [`${show.duration(node.self)} in itself`, `calls: ${show.count(node.calls)}`]
        : []),
    ]);
    deepest = Math.max(deepest, node.depth);
  };
  const addBranch = (node, left) => {
    addBox(node, left, node.total / focus.total);
    for (const child of node.children) {
      if (child.total / focus.total >= NARROWEST_BOX) addBranch(child, left);
      left += child.total / focus.total;
    }
  };

  boxes.textContent = "";
  for (let caller = focus.parent; caller; caller = caller.parent) addBox(caller, 0, 1);
  addBranch(focus, 0);
  boxes.style.height = `${(deepest + 1) * BOX_HEIGHT + 2}px`;
}

function startFlameGraph() {
  const roots = data.trees.filter((tree) => tree.total).map(decodeTree);
  const choice = byId("flame-root");
  byId("flame").hidden = !roots.length;
  if (!roots.length) return;

  for (const root of roots) element(choice, "option", root.name);
  choice.hidden = roots.length === 1;
  choice.onchange = () => drawFlameGraph(roots[choice.selectedIndex]);
  byId("flame-boxes").onmouseleave = hideTooltip;
  drawFlameGraph(roots[0]);
  setNote("flame-note", [data.treeThreshold &&
    `Summarised: paths of less than ${show.duration(data.treeThreshold)} are not drawn.`]);
}
