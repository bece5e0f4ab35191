// Surveys the part of a frame that is on the screen, and reports its text, controls, panes and frames.

const MOST_OFFERED = 5000;
let surveyed = [];

const touchesView = (box) => box.bottom >= view[1] && box.top <= view[3] && box.right >= view[0] && box.left <= view[2];

// Keeps the nodes that are on the screen. An element with no height may still show its content.
function survey() {
  const isNear = (_, box) => !box || touchesView(box) || !box.height;
  surveyed = [];
  for (const entry of walk(document.documentElement, (element, box) => isNear(element, box) || element === document.body)) {
    const [node, box] = entry;
    if (isNear(node, box)) surveyed.push(entry);
    if (box && node.localName === "map") surveyed.push(...[...node.areas].map((area) => [area, box]));
  }
}

function* takeWhile(items, test) {
  for (const item of items) {
    if (!test()) return;
    yield item;
  }
}

calls.readScreen = (...limits) => {
  // A page may draw itself anew at any time. Elements that are newer than the last survey are read without their ids.
  if (mayAsk || surveyed.some(([node]) => !node.isConnected)) survey();
  const elements = surveyed.filter(([, box]) => box).map(([element]) => element);
  const unknown = elements.filter((element) => isUnknown(element) && !matches(element, "option:not(:is(:open) *), br"));
  return answerAfter(unknown.slice(0, MOST_OFFERED), () => describeScreen(elements, ...limits));
};

function describeScreen(elements, listeners, mostControls, longestText) {
  const [controls, untried] = findControls(elements, listeners, mostControls);
  let isTextCut = false;
  const inTime = () => !(isTextCut ||= hasTaken(2 * LONGEST_SEARCH_S));
  return {
    text: readText(takeWhile(surveyed, inTime), longestText),
    is_text_cut: isTextCut,
    controls: controls.slice(0, mostControls).map((control) => describeControl(...control)),
    more_controls: Math.max(controls.length - mostControls, 0) + untried,
    is_pdf: isPdf(),
    panes: elements.map(describePane).filter(Boolean),
    frames: elements.filter((element) => matches(element, FRAMES)).map(describeFrame).filter(Boolean),
  };
}
