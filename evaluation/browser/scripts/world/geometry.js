// Works out where things are on the screen, and whether they are clipped or covered.
// A rect is [left, top, right, bottom], in this frame's pixels unless it is said to be on the screen.

const OPAQUE = 0.8; // Text can still be read through a cover that is more transparent than this.
const FRAMES = "iframe, frame, object, embed";
let toScreen, toFrame, screenView, screenCovers, view, wholePage, memos, began;

// Starts a call. `place` says how this frame lies on the screen: see `Placement` in frames.py.
function begin({ quad, base, visible, covers, whole }) {
  const [x, y, rightX, rightY, , , downX, downY] = quad ?? [0, 0, innerWidth, 0, 0, 0, 0, innerHeight];
  const [width, height] = [innerWidth || 1, innerHeight || 1];
  const own = new DOMMatrix([(rightX - x) / width, (rightY - y) / width, (downX - x) / height, (downY - y) / height, x, y]);
  toScreen = base ? new DOMMatrix(base).multiply(own) : own;
  toFrame = toScreen.inverse();
  [screenView, screenCovers, wholePage, memos] = [visible ?? [0, 0, innerWidth, innerHeight], covers, whole, new Map()];
  began = performance.now();
  // Text that is parked far to the left is meant for screen readers alone.
  view = whole ? [-5000, -Infinity, Infinity, Infinity] : intersect([0, 0, innerWidth, innerHeight], mapRect(toFrame, screenView));
}

// Testing a point takes longer the more there is on the screen, so a very crowded one is read only in part.
const hasTaken = (seconds) => performance.now() - began > seconds * 1000;

const remember = (work) => (element) => {
  const known = memos.get(work) ?? memos.set(work, new Map()).get(work);
  if (!known.has(element)) known.set(element, work(element));
  return known.get(element);
};

const toRect = (box) => [box.left, box.top, box.right, box.bottom];
const intersect = (a, b) => [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
const hasArea = (rect, least = 2) => rect[2] - rect[0] >= least && rect[3] - rect[1] >= least;
const isInside = (rect, x, y) => x >= rect[0] && x <= rect[2] && y >= rect[1] && y <= rect[3];
const mapPoint = ({ a, b, c, d, e, f }, x, y) => [a * x + c * y + e, b * x + d * y + f];
const pointIn = (rect, across, down) => [rect[0] + (rect[2] - rect[0]) * across, rect[1] + (rect[3] - rect[1]) * down];

function enclose(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

const mapRect = (matrix, rect) => enclose([[0, 0], [1, 0], [0, 1], [1, 1]].map((corner) => mapPoint(matrix, ...pointIn(rect, ...corner))));
const screenRect = (rect) => intersect(mapRect(toScreen, rect), screenView);

const styleOf = remember((element) => getComputedStyle(element));
const opacityOf = remember((element) => styleOf(element).opacity * (parentOf(element) ? opacityOf(parentOf(element)) : 1));
const alphaOf = (colour) => Number(colour.match(/(?:^rgba\(.*,|\/) *([\d.e-]+)\)$/)?.[1] ?? 1);
// The overflow of the body belongs to the viewport, unless the root has one of its own.
const isViewport = (element) =>
  element === document.documentElement || (element === document.body && styleOf(document.documentElement).overflow === "visible");

// Returns the rect that an element's ancestors clip it to.
function clipAround(element) {
  const position = matches(element, ":popover-open, :modal, select:is(:open) > *") ? "fixed" : styleOf(element).position;
  const positions = (each) => styleOf(each).position !== "static" || styleOf(each).transform !== "none";
  const parent = position === "fixed" ? null : position === "absolute" ? closest(parentOf(element), positions) : parentOf(element);
  return parent ? clipWithin(parent) : view;
}

// Returns the rect that an element's content is clipped to. For the whole page, only a box with no room clips.
const clipWithin = remember((element) => {
  const { overflowX, overflowY, display } = styleOf(element), around = clipAround(element);
  const clips = (overflowX !== "visible" || overflowY !== "visible") && display !== "contents" && display !== "inline";
  if (!clips || isViewport(element)) return around;
  const own = toRect(element.getBoundingClientRect());
  if (overflowX === "visible") [own[0], own[2]] = [-Infinity, Infinity];
  if (overflowY === "visible") [own[1], own[3]] = [-Infinity, Infinity];
  return wholePage && hasArea(own) ? around : intersect(around, own);
});

// Returns whether a point of this frame gets past the frames around it. A cover is a rect, and then 1 if it is opaque.
function isExposed(x, y, toSight = false) {
  const point = mapPoint(toScreen, x, y);
  return isInside(screenView, ...point) && !screenCovers.some((cover) => (cover[4] || !toSight) && isInside(cover, ...point));
}

// Returns the element that a click at this point would reach.
function hitAt(x, y, root = document) {
  const hit = root.elementFromPoint(x, y), inner = hit?.getRootNode() === root && rootOf(hit);
  return (inner && hitAt(x, y, inner)) || hit;
}

// Returns all the elements at a point, the topmost first.
function stackAt(x, y, root = document) {
  const own = root.elementsFromPoint(x, y).filter((element) => element.getRootNode() === root);
  return own.flatMap((element) => (rootOf(element) ? [...stackAt(x, y, rootOf(element)), element] : [element]));
}

// A hit on slotted text is reported as a hit on the shadow host.
function isHostOf(host, element) {
  const own = element.getRootNode().host;
  return !!own && (own === host || isHostOf(host, own));
}

function hidesAt(element, x, y) {
  if (!isInside(toRect(element.getBoundingClientRect()), x, y)) return false; // The hit was on its pseudo-element.
  const { backgroundColor, backgroundImage, backdropFilter } = styleOf(element);
  // An image may be a faint watermark, so only a JPEG counts.
  const isGradient = /^[\w-]*gradient/.test(backgroundImage) && !/rgba|\//.test(backgroundImage);
  const isPhoto = /\.jpe?g\b|image\/jpeg/i.test(backgroundImage + (element.currentSrc ?? ""));
  const solid = matches(element, `video, ${FRAMES}`) || isGradient || isPhoto || backdropFilter.includes("blur");
  return opacityOf(element) * (solid ? 1 : alphaOf(backgroundColor)) >= OPAQUE;
}

// Returns the parts of an element that are not clipped away.
function listRects(element) {
  if (element.localName === "area") return listAreaRects(element);
  const clip = clipAround(element), keep = (boxes) => [...boxes].map((box) => intersect(toRect(box), clip)).filter((rect) => hasArea(rect));
  const own = keep(element.getClientRects());
  if (own.length || !hasArea(clip)) return own;
  const isStretched = element.localName === "a" && element.offsetParent && getComputedStyle(element, "::after").position === "absolute";
  if (isStretched) return keep(element.offsetParent.getClientRects());
  const range = new Range(); // An element with no box of its own still takes the clicks on its content.
  range.selectNodeContents(element);
  return keep(range.getClientRects());
}

function listAreaRects(area) {
  const image = area.getRootNode().querySelector(`img[usemap="#${CSS.escape(area.closest("map")?.name ?? "")}"]`);
  const given = area.coords.match(/-?[\d.]+/g)?.map(Number) ?? [];
  if (!image || given.length < 3) return [];
  const [x, y, radius] = given, { left, top } = image.getBoundingClientRect();
  const points = given.length === 3 ? [[x - radius, y - radius], [x + radius, y + radius]] : given.flatMap((each, place) => (place % 2 ? [[given[place - 1], each]] : []));
  return [intersect(enclose(points.map(([across, down]) => [left + across, top + down])), clipAround(image))].filter((rect) => hasArea(rect));
}

const DISABLED = ":disabled, [aria-disabled=true]";
const letsClicksThrough = (element) => matches(element, DISABLED) && styleOf(element).pointerEvents === "none";

const SAMPLES = [0.5, 0.15, 0.85].flatMap((down) => [0.5, 0.15, 0.85, 0.03, 0.97].map((across) => [across, down]));

// Returns the box and point on the screen at which a click reaches an element, or null. It avoids what `isOther` names.
function reach(element, isOther = () => false) {
  let fallback = null;
  for (const rect of listRects(element).slice(0, 8)) {
    for (const sample of SAMPLES) {
      const point = pointIn(rect, ...sample), hit = isExposed(...point) && hitAt(...point);
      if (hit && letsClicksThrough(element) && holds(hit, element)) return { box: screenRect(rect), point: mapPoint(toScreen, ...point) };
      if (!hit || !(holds(element, hit) || isHostOf(hit, element) || hit.closest("label")?.control === element)) continue;
      const found = { box: screenRect(rect), point: mapPoint(toScreen, ...point) };
      const taker = closest(hit, (each) => each === element || isOther(each));
      if (taker === element || !holds(element, taker)) return found;
      fallback ??= found;
    }
  }
  return fallback;
}

// Describes how much of an embedded frame can be seen, or returns null if none of it can.
function describeFrame(element) {
  const [rect] = listRects(element), found = new Map();
  if (!rect || !ids.has(element) || element.clientWidth < 2 || element.clientHeight < 2 || opacityOf(element) < 0.05 || styleOf(element).visibility !== "visible") return null;
  const [across, down] = wholePage ? [0, 0] : [0, 1].map((axis) => Math.min(12, Math.ceil((rect[axis + 2] - rect[axis]) / 30)));
  for (let place = 0; place < across * down; place++) {
    const point = pointIn(rect, ((place % across) + 0.5) / across, (Math.floor(place / across) + 0.5) / down);
    if (hitAt(...point) === element) continue;
    const stack = stackAt(...point), depth = stack.indexOf(element);
    for (const cover of stack.slice(0, depth < 0 ? undefined : depth).filter((each) => !holds(each, element))) {
      found.set(cover, [...screenRect(toRect(cover.getBoundingClientRect())), Number(hidesAt(cover, ...point))]);
    }
  }
  const { a, b, c, d, e, f } = toScreen;
  return { id: ids.get(element), visible: screenRect(rect), covers: [...screenCovers, ...found.values()], matrix: [a, b, c, d, e, f] };
}
