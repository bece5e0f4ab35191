// Finds what scrolls, and measures how much of it can be seen.

const DIRECTIONS = { up: [1, -1], down: [1, 1], left: [0, -1], right: [0, 1] }; // an axis and a sign
const BAND_STEP = 10;
let pane = null;

const offsetOf = (element, axis) => (axis ? element.scrollTop : element.scrollLeft);

// Returns whether a person could scroll an element further in a direction.
function hasRoom(element, direction) {
  const [axis, sign] = DIRECTIONS[direction], isPage = element === document.scrollingElement;
  const room = axis ? element?.scrollHeight - element?.clientHeight : element?.scrollWidth - element?.clientWidth;
  if (!(room > 2) || (!isPage && isViewport(element))) return false;
  const owner = isPage ? (document.body && isViewport(document.body) ? document.body : document.documentElement) : element;
  const style = styleOf(owner), overflow = axis ? style.overflowY : style.overflowX;
  if (!/auto|scroll/.test(overflow) && !(isPage && overflow === "visible")) return false;
  // Offsets run from 0 down to minus the room in a pane that starts at its end, as chats and right-to-left pages do.
  const offset = offsetOf(element, axis), isReversed = offset < 0 || (axis ? style.flexDirection === "column-reverse" && !isPage : style.direction === "rtl");
  return sign > 0 ? offset < (isReversed ? 0 : room) - 2 : offset > (isReversed ? -room : 0) + 2;
}

function describePane(element) {
  const isPage = element === document.scrollingElement;
  if (!isPage && styleOf(element).overflow === "visible") return null;
  const more = Object.keys(DIRECTIONS).filter((direction) => hasRoom(element, direction));
  if (!more.length || element.localName === "input") return null;
  const whole = { box: screenRect(view), point: mapPoint(toScreen, ...pointIn(view, 0.5, 0.5)) };
  const place = isPage ? hasArea(view) && whole : opacityOf(element) >= 0.05 && reach(element);
  const name = isPage ? document.title : element.getAttribute("aria-label") || readText(walk(element), 60) || guessName(element);
  return place ? { ...place, id: ids.get(element), name: tidy(name).slice(0, 60), more, is_page: isPage } : null;
}

// Returns the longest stretch of the pane, along an axis, that bars and other things leave free in all of its lanes.
function measureBand(axis) {
  const isPage = pane === document.scrollingElement, rect = isPage ? view : clipWithin(pane);
  const isPinned = (element) => /fixed|sticky/.test(styleOf(element).position);
  const isFree = (point) => {
    const hit = isExposed(...point, true) && hitAt(...point), owner = hit && closest(hit, (each) => each === pane || isPinned(each));
    return !!hit && (owner === pane || (isPage && !owner));
  };
  const [start, end] = [rect[axis], rect[axis + 2]];
  const bands = [0.5, 0.1, 0.9, 0.3, 0.7].map((lane) => {
    if (hasTaken(0.5)) return [start, end];
    let [best, from] = [[start, start], start];
    for (let at = start + 1; at < end; at += BAND_STEP) {
      const point = pointIn(rect, lane, lane);
      point[axis] = at;
      if (!isFree(point)) from = at + BAND_STEP;
      else if (at - from > best[1] - best[0]) best = [from, at];
    }
    return best;
  });
  // A lane that is mostly covered runs along a side bar, or behind a dialog.
  const open = bands.filter(([from, to]) => to - from > (end - start) / 4);
  const band = [Math.max(...open.map(([from]) => from)), Math.min(...open.map(([, to]) => to))];
  return open.length && band[1] - band[0] > (end - start) / 5 ? band : [start, end];
}

// The compositor scrolls first, and the page learns of it a frame later. A page may then animate the rest.
calls.awaitScroll = async () => {
  const frame = () => new Promise((resume) => (requestAnimationFrame(resume), setTimeout(resume, 100)));
  const read = () => `${pane.scrollLeft} ${pane.scrollTop}`, first = read();
  for (let [frames, last] = [0, first]; frames < 30; frames++) {
    await frame();
    if (read() === last && frames > (last === first ? 2 : 0)) return;
    last = read();
  }
};

calls.measurePane = (direction) => {
  const [axis] = DIRECTIONS[direction], [start, end] = measureBand(axis);
  const { width, height } = pane.getBoundingClientRect(), isPage = pane === document.scrollingElement;
  const scale = (!isPage && (axis ? height / pane.offsetHeight : width / pane.offsetWidth) / (pane.currentCSSZoom ?? 1)) || 1;
  return { start: start / scale, end: end / scale, offset: offsetOf(pane, axis) };
};

// Chooses the pane that a wheel over the target would move, and returns whether there is one in this frame.
calls.choosePane = (direction) => {
  pane = closest(target, (each) => hasRoom(each, direction)) ?? document.scrollingElement;
  if (hasRoom(pane, direction)) return true;
  // A page that scrolls by script clips its content too.
  pane = closest(target, (each) => !isViewport(each) && styleOf(each).overflow !== "visible" && each.scrollHeight > each.clientHeight * 1.2) ?? pane;
  return false;
};
