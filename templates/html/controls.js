// Mouse, touch, keyboard, buttons and search.
const DRAG_DISTANCE = 4;
const ZOOM_STEP = 1.5;

function pointIn(event) {
  const { left, top } = view.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

const pointers = new Map();
let travelled = 0;
view.addEventListener("pointerdown", (event) => {
  pointers.set(event.pointerId, pointIn(event));
  travelled = 0;
});
view.addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId) || !event.buttons) return;
  const [[x0, y0], [x, y]] = [pointers.get(event.pointerId), pointIn(event)];
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  pointers.set(event.pointerId, [x, y]);
  travelled += Math.hypot(x - x0, y - y0);
  if (travelled > DRAG_DISTANCE) view.setPointerCapture(event.pointerId);
  if (other) {
    const span = (a, b) => Math.max(Math.hypot(a - other[0], b - other[1]), 1);
    zoomBy(span(x, y) / span(x0, y0), ...other);
  } else {
    camera.x += x - x0;
    camera.y += y - y0;
    redraw();
  }
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => pointers.delete(event.pointerId));
}
view.addEventListener("click", (event) => {
  const card = event.target.closest(".card");
  if (travelled > DRAG_DISTANCE) return;
  view.focus({ preventScroll: true });
  if (card) (event.target.closest(".toggle") ? toggle : goTo)(Number(card.dataset.node));
  else if (camera.zoom < LEAST_CARD_ZOOM) goTo(nearestTo(...pointIn(event)));
});
view.addEventListener("wheel", (event) => {
  // In a notebook the wheel scrolls past the tree, until the tree is clicked.
  if (window !== top && !document.hasFocus()) return;
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoomBy(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), ...pointIn(event));
}, { passive: false });

// The nearest node above or below in the same column.
function neighbour(direction) {
  const column = visible.filter((node) => depthOf[node] === depthOf[selected]);
  return column[column.indexOf(selected) + direction] ?? selected;
}

const keys = {
  ArrowLeft: () => goTo(parentOf[selected]),
  ArrowRight: () => goTo(isLeaf(selected) ? selected : selected + 1),
  ArrowUp: () => goTo(neighbour(-1)),
  ArrowDown: () => goTo(neighbour(1)),
  Enter: () => toggle(selected),
  "+": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
};
view.addEventListener("keydown", (event) => {
  if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});

function start() {
  openHeaviest(Math.min(Math.floor(view.clientWidth / (0.85 * CARD.column)), FIRST_ROWS));
  layOut();
  showDetails((selected = 0));
  fit();
}

byId("expand").onclick = () => {
  isOpen.forEach((_, node) => (isOpen[node] = !isLeaf(node)));
  layOut();
  fit();
};
byId("collapse").onclick = start;
byId("fit").onclick = fit;
byId("in").onclick = keys["+"];
byId("out").onclick = keys["-"];
byId("details").onclick = ({ target }) => {
  if (target.dataset.node) goTo(Number(target.dataset.node));
};

// Enter steps through the matches, heaviest first.
let found = [];
let nextFound = 0;
byId("search").oninput = ({ target }) => {
  const query = target.value.trim().toLowerCase();
  const isMatch = /^#\d+$/.test(query)
    ? (node) => tree.number[node] === Number(query.slice(1))
    : (node) => condition(node).toLowerCase().includes(query.replace("<=", "\u2264")) ||
      (isLeaf(node) && tree.answer[node].toLowerCase().includes(query));
  found = query ? [...tree.end.keys()].filter(isMatch).sort((a, b) => tree.weight[b] - tree.weight[a]) : [];
  matches = new Set(found);
  nextFound = 0;
  byId("found").textContent = query ? count(found.length, "match", "matches") : "";
  redraw();
};
byId("search").onkeydown = ({ key }) => {
  if (key !== "Enter" || !found.length) return;
  const at = nextFound++ % found.length;
  byId("found").textContent = `${numberText(at + 1)} of ${numberText(found.length)}`;
  goTo(found[at]);
};

const nLeaves = tree.end.filter((_, node) => isLeaf(node)).length;
const depth = numberText(depthOf.reduce((a, b) => Math.max(a, b)));
byId("summary").textContent = `${count(size, "node")}, ${count(nLeaves, "leaf", "leaves")}, depth ${depth}`;

// A frame in a notebook may have no size until it is shown.
let hasStarted = false;
new ResizeObserver(() => {
  if (hasStarted) redraw();
  else if ((hasStarted = view.clientWidth > 0)) start();
}).observe(view);
