// Reads text as it is rendered: joined as it is laid out, without what is invisible, clipped or covered.

const CASES = {
  uppercase: (text) => text.toUpperCase(),
  lowercase: (text) => text.toLowerCase(),
  capitalize: (text) => text.replace(/(?<=^|\s)\p{Ll}/gu, (letter) => letter.toUpperCase()),
};
const LONG_NODE = 20_000;
const textRange = new Range();

const boxOwner = (element) => closest(element, (each) => styleOf(each).display !== "contents");
const blockOf = remember((element) => closest(element, (each) => !/^(inline|contents|ruby)$/.test(styleOf(each).display)));

const isBlurred = remember((element) => styleOf(element).filter.match(/blur\(([\d.]+)/)?.[1] >= 4 || (!!parentOf(element) && isBlurred(parentOf(element))));

const showsText = remember((element) => {
  const { visibility, webkitTextFillColor, webkitTextSecurity, webkitTextStrokeWidth, textShadow, contentVisibility } = styleOf(element);
  const isPainted = () => closest(element, (each) => styleOf(each).backgroundClip.includes("text")) || parseFloat(webkitTextStrokeWidth) || textShadow !== "none";
  const isHidden = visibility !== "visible" || contentVisibility === "hidden" || webkitTextSecurity !== "none";
  return !isHidden && !isBlurred(element) && opacityOf(element) >= 0.05 && boxOwner(element)?.checkVisibility() && (alphaOf(webkitTextFillColor) >= 0.05 || isPainted());
});

function isUncovered(node, parent, x, y) {
  const owner = boxOwner(parent), isOwn = (element) => element === owner || element === node.parentElement;
  if (!isExposed(x, y, true)) return false;
  if (isOwn(hitAt(x, y))) return true;
  const stack = stackAt(x, y), depth = stack.findIndex(isOwn);
  const hides = (element) => !holds(element, owner) && hidesAt(element, x, y);
  if (depth >= 0) return !stack.slice(0, depth).some(hides);
  // The text takes no clicks. Either all behind a dialog is switched off, or it opts out itself, or a path clips it.
  const isSwitchedOff = closest(owner, (each) => each.inert) || !stack.some((each) => each !== document.documentElement && holds(each, owner));
  if (isSwitchedOff) return !stack.some(hides);
  return !closest(owner, (each) => styleOf(each).clipPath !== "none" || styleOf(each).backfaceVisibility === "hidden" || styleOf(each).clip !== "auto");
}

// Returns the start and end of the part of a text node that is worth measuring. A log can be one node of megabytes.
function narrow(node, parent, longest) {
  if (wholePage || node.length < LONG_NODE) return [0, Math.min(node.length, LONG_NODE + 4 * longest)];
  const findOffset = (y) => {
    let [low, high] = [0, node.length];
    while (high - low > 200) {
      const middle = (low + high) >> 1;
      textRange.setStart(node, middle);
      textRange.setEnd(node, middle + 100);
      if (textRange.getBoundingClientRect().bottom < y) low = middle;
      else high = middle;
    }
    return low;
  };
  const [, top, , bottom] = clipWithin(parent);
  return [findOffset(top), Math.min(findOffset(bottom + 100) + 400, node.length)];
}

// Yields the visible stretches of a text node, by halving those that are partly visible.
function* listStretches(node, parent, start, end) {
  textRange.setStart(node, start);
  textRange.setEnd(node, end);
  const clip = clipWithin(parent), lines = [...textRange.getClientRects()].map(toRect).filter((line) => line[2] > line[0] && line[3] - line[1] >= 2);
  const near = lines.filter((line) => hasArea(intersect(line, clip), wholePage ? 2 : 0.01));
  if (!near.length) return;
  const shows = (point) => isInside(clip, ...point) && (wholePage || isUncovered(node, parent, ...point));
  const sample = (line) => {
    const count = Math.min(Math.ceil((line[2] - line[0]) / 100), 15), ends = [[line[0] + 2, (line[1] + line[3]) / 2], [line[2] - 2, (line[1] + line[3]) / 2]];
    const inner = Array.from({ length: count }, (_, place) => shows(pointIn(line, (place + 0.5) / count, 0.5)));
    return end - start > 1 && line[2] - line[0] > 4 ? [...inner, ...ends.map((point) => (count > 1 ? shows(point) : inner[0] && isInside(clip, ...point)))] : inner;
  };
  const seen = wholePage ? [true] : near.flatMap(sample);
  if (seen.every(Boolean) && (wholePage || near.length === lines.length)) return yield { text: node.data.slice(start, end), lines, start };
  const isCut = near.some((line) => line[0] < clip[0] || line[2] > clip[2]);
  if (end - start < 2 || !(seen.some(Boolean) || isCut)) return;
  const middle = (start + end) >> 1;
  yield* listStretches(node, parent, start, middle);
  yield* listStretches(node, parent, middle, end);
}

// Returns what parts two stretches of text: a line break, a space or nothing.
function findGap(before, next) {
  const heightOf = (a, b) => Math.min(a[3] - a[1], b[3] - b[1]);
  const sharesLine = (a, b) => Math.min(a[3], b[3]) - Math.max(a[1], b[1]) > heightOf(a, b) / 3;
  const touches = (a, b) => sharesLine(a, b) && Math.max(b[0] - a[2], a[0] - b[2]) <= heightOf(a, b) / 8;
  if (next.node === before.node && next.start === before.end) return "";
  if (!sharesLine(before.lines.at(-1), next.lines[0])) {
    const wraps = before.block === next.block && next.between !== "\n" && styleOf(next.block).whiteSpaceCollapse === "collapse";
    return wraps ? (next.node === before.node ? " " : next.between) : "\n";
  }
  const isCell = before.block !== next.block && [before, next].some(({ block }) => styleOf(block).display === "table-cell");
  const isRaised = Math.abs(before.lines.at(-1)[3] - next.lines[0][3]) > heightOf(before.lines.at(-1), next.lines[0]) / 5;
  if (isRaised && /\d$/.test(before.text) && /^\d/.test(next.text)) return " "; // These are cents, a power or a footnote.
  // Text that runs both ways has several rects on a line.
  return !isCell && before.lines.slice(-4).some((a) => next.lines.slice(0, 4).some((b) => touches(a, b))) ? "" : " ";
}

// Returns the words that a style sheet puts before or after an element. An icon font's glyphs are left out.
function readGenerated(element, side) {
  const { content, display, visibility, opacity } = getComputedStyle(element, side);
  if (!content.startsWith('"') || display === "none" || visibility !== "visible" || opacity < 0.05 || !showsText(element)) return "";
  const text = content.match(/^"((?:[^"\\]|\\.)*)"/)[1].replace(/\\[\da-f]{1,6} ?/g, " ").replace(/\\(.)/g, "$1").replace(/[\p{Co}\u200b]/gu, "");
  return text.trim() ? text : "";
}

// Returns the number before an item of an ordered list.
function readMarker(item) {
  const list = item.parentElement;
  if (item.localName !== "li" || list?.localName !== "ol" || list.reversed || styleOf(item).display !== "list-item" || styleOf(item).listStyleType !== "decimal") return "";
  return `${numberItems(list).get(item)}. `;
}

const numberItems = remember((list) => {
  let number = list.start - 1;
  const items = [...list.children].filter((item) => item.localName === "li" && styleOf(item).display === "list-item");
  return new Map(items.map((item) => [item, (number = item.hasAttribute("value") ? item.value : number + 1)]));
});

// Returns the text of walked nodes, stopping once it is longer than `longest`.
function readText(walked, longest) {
  let [text, before, between] = ["", null, ""]; // `between` is what the nodes since the last text would part it by.
  let leads = []; // These and the trails are generated texts with their elements, which wait for that element's own text.
  const trails = [];
  const addTrails = (node) => {
    while (trails.length && !holds(trails.at(-1)[0], node)) {
      const [element, trail] = trails.pop();
      if (before && holds(element, before.node)) text += trail;
    }
  };
  for (const [node, box] of walked) {
    if (text.length > longest) break;
    addTrails(node);
    if (box && (node.localName === "br" || !/inline|contents|ruby/.test(styleOf(node).display))) between = "\n";
    else if (box ? box.width && !node.firstChild : !node.data.trim()) between ||= " ";
    const parent = box ? node : parentOf(node);
    let stretches = [];
    if (!box && node.data.trim() && showsText(parent)) stretches = listStretches(node, parent, ...narrow(node, parent, longest));
    else if (box?.width) {
      const [lead, trail] = [readMarker(node) + readGenerated(node, "::before"), readGenerated(node, "::after")];
      if ((lead || trail) && node.textContent.trim()) (leads.push([node, lead]), trails.push([node, trail]));
      else if ((lead || trail) && (wholePage || reach(node))) stretches = [{ text: lead + trail, lines: [toRect(box)] }];
    }
    for (const stretch of stretches) {
      const next = { ...stretch, node, between, block: blockOf(parent), end: stretch.start + stretch.text.length };
      const { whiteSpaceCollapse, textTransform } = styleOf(parent);
      const lead = leads.filter(([element]) => holds(element, node)).map(([, each]) => each).join("");
      const own = (lead + stretch.text).replace(whiteSpaceCollapse === "collapse" ? /\s+/g : /[^\S\n]+/g, " ");
      text += (before ? findGap(before, next) : "") + (CASES[textTransform]?.(own) ?? own);
      [before, between, leads] = [next, "", []];
    }
  }
  addTrails(null);
  return text.replaceAll("\u00ad", "").replace(/ *\n\s*/g, "\n").replace(/ +/g, " ").trim();
}

const isPdf = () => document.contentType === "application/pdf";

// Answers once the closed roots and frames of the whole page are known. `answer` gets the frames.
function answerForPage(answer) {
  const elements = [...walk(document.documentElement, () => false)].map(([element]) => element);
  const frames = elements.filter((element) => matches(element, FRAMES)), body = elements.filter((element) => element === document.body);
  return answerAfter([...elements.filter(mayConceal), ...[...frames, ...body].filter(isUnknown)], () => answer(frames));
}

calls.readWholePage = (longest) =>
  answerForPage((frames) => ({
    ...describePage(),
    text: readText(walk(document.documentElement), longest).slice(0, longest),
    frames: frames.map(describeFrame).filter(Boolean),
  }));

// Gives a rough text, which is enough to tell a bot check and much quicker to get.
calls.readPage = (longest) => {
  const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
  let text = "";
  while (text.length < longest && walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    if (data.trim() && parentElement.checkVisibility({ visibilityProperty: true })) text += `${tidy(data)} `;
  }
  return { ...describePage(), text: text.trim().slice(0, longest) };
};

const describePage = () => ({
  title: document.title.slice(0, 500),
  more_below: hasRoom(document.scrollingElement, "down"),
  interstitial: !!document.querySelector("#challenge-form, #challenge-running, #px-captcha, iframe[src*='captcha-delivery.com']"),
  is_pdf: isPdf(),
});
