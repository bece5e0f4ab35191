// Finds what a person could operate on the screen. The browser supplies the listeners.

const NATIVE = "a[href], area[href], button, input, select, textarea, summary, audio[controls], video[controls], select:is(:open) option";
const ROLES = /\b(button|link|checkbox|radio|switch|tab|menuitem\w*|option|combobox|textbox|searchbox|slider|spinbutton|treeitem)\b/;
const CURSORS = /^(pointer|grab|move|zoom-in|\w+-resize)$/;
// A list often has one listener for all its rows.
const ROWS = "li, tr, [role=row], [role=gridcell], [data-id], [data-key], [data-value], [data-index], [data-action]";
const LONGEST_SEARCH_S = 4;

const isEditor = (element) => !!element.editContext || (element.isContentEditable && (element === document.body || !parentOf(element)?.isContentEditable));
const isDeclared = (element) => matches(element, NATIVE) || ROLES.test(element.getAttribute("role")) || isEditor(element);

// Returns why an element may be a control: it is "declared" as one, "behaves" as one, or "may" be one. Else null.
function classify(element, listeners) {
  if (element === document.documentElement || matches(element, FRAMES)) return null;
  if (isDeclared(element)) return "declared";
  if (element === document.body) return null;
  if (controlOf(element)) return "label";
  const { cursor } = styleOf(element), parent = parentOf(element), listens = listeners[ids.get(element)];
  if (listens === "click" || element.getAttribute("draggable") === "true") return "behaves";
  if (CURSORS.test(cursor) && styleOf(parent).cursor !== cursor) return "styled";
  const isDelegated = () => matches(element, ROWS) && closest(parent, (each) => listeners[ids.get(each)] === "click" && !fillsScreen(each));
  return listens || element.getAttribute("tabindex") === "0" || isDelegated() ? "may" : null;
}

function fillsScreen(element) {
  const { width, height } = element.getBoundingClientRect();
  return element === document.documentElement || element === document.body || (width > innerWidth * 0.95 && height > innerHeight * 0.95);
}

function isVisible(element) {
  // A transparent field often lies over the picture of one.
  const lit = matches(element, "input, select") ? parentOf(element) : element;
  return styleOf(element).visibility === "visible" && opacityOf(lit) >= 0.05;
}

const areaOf = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
const isField = (element) => matches(element, "input, select, textarea") || isEditor(element);

// Returns the controls on the screen in their order, each with where it is, and without those that repeat another.
// It also returns the number that it did not get to.
function findControls(elements, listeners, mostControls) {
  const kinds = new Map(elements.map((element) => [element, classify(element, listeners)]).filter(([element, kind]) => kind && isVisible(element)));
  const takesClicks = (element) => kinds.has(element) && kinds.get(element) !== "may";
  const places = new Map(), candidates = [...kinds.keys()].reverse();
  while (candidates.length && places.size < 4 * mostControls && !hasTaken(LONGEST_SEARCH_S)) {
    const element = candidates.pop(), place = reach(element, takesClicks);
    if (place) places.set(element, place);
  }
  const found = new Map(places);
  const above = (element) => closest(parentOf(element), (each) => found.has(each));
  const isWhole = (element) => kinds.get(element) === "declared" || kinds.get(element) === "label";
  const listInner = () => Map.groupBy(found.keys(), above);
  for (const element of found.keys()) if (controlOf(element) && found.has(controlOf(element))) found.delete(element);
  for (const [outer, inner] of listInner()) {
    if (!outer) continue;
    const fills = (element) => inner.length === 1 && areaOf(places.get(element)) >= areaOf(places.get(outer)) / 2;
    const isPart = (element) => /styled|may/.test(kinds.get(element)) || (!isWhole(element) && element.getRootNode().host && !element.textContent.trim()) || (fills(element) && !isField(element));
    if (isWhole(outer)) inner.filter(isPart).forEach((element) => found.delete(element));
    else if (kinds.get(outer) === "may" || fillsScreen(outer) || inner.some(fills)) found.delete(outer);
  }
  // What holds other controls is named by the rest of its text. If it only passes clicks on to them, it is a group.
  for (const [outer, inner] of listInner()) {
    if (!outer || isWhole(outer)) continue;
    const text = readText([...walk(outer)].filter(([node, box]) => !box && above(node) === outer), 200);
    const isForm = inner.some((element) => isField(element) && !/checkbox|radio|submit|button/.test(element.type));
    if (!text && inner.length === 1 && areaOf(places.get(outer)) < 4 * areaOf(places.get(inner[0]))) found.delete(outer);
    else Object.assign(found.get(outer), text && !isForm ? { text } : { text: "", role: "group" });
  }
  return [[...found], candidates.length];
}
