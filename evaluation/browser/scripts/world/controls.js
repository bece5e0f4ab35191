// Finds what a person could operate on the screen. The browser supplies the listeners, and later the names and roles.

const NATIVE = "a[href], area[href], button, input, select, textarea, summary, audio[controls], video[controls], select:is(:open) option";
const ROLES = /\b(button|link|checkbox|radio|switch|tab|menuitem\w*|option|combobox|textbox|searchbox|slider|spinbutton|treeitem)\b/;
const CURSORS = /^(pointer|grab|move|zoom-in|\w+-resize)$/;
// A list often has one listener for all its rows.
const ROWS = "li, tr, [role=row], [role=gridcell], [data-id], [data-key], [data-value], [data-index], [data-action]";
const INPUT_ROLES = { submit: "button", button: "button", reset: "button", image: "button", range: "slider", checkbox: "checkbox", radio: "radio", password: "password", file: "file" };
const FORMATS = { date: "YYYY-MM-DD", time: "HH:MM", month: "YYYY-MM", week: "YYYY-Www", "datetime-local": "YYYY-MM-DD HH:MM", color: "#rrggbb" };
const STATES = { disabled: ":disabled", invalid: ":user-invalid, [aria-invalid=true]" };
const LONGEST_VALUE = 2000;
const LONGEST_SEARCH_S = 4;
const MOST_OFFERED = 5000;
const MOST_OPTIONS = 300;
let surveyed = [];

const touchesView = (box) => box.bottom >= view[1] && box.top <= view[3] && box.right >= view[0] && box.left <= view[2];
const isEditor = (element) => !!element.editContext || (element.isContentEditable && (element === document.body || !parentOf(element)?.isContentEditable));
const isDeclared = (element) => matches(element, NATIVE) || ROLES.test(element.getAttribute("role")) || isEditor(element);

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

// Returns the short text that stands just before a field, where a person would look for its label.
function readCaption(field) {
  for (let [node, rises] = [field, 0]; node && rises < 3; node = node.previousSibling ?? (rises++, node.parentElement)) {
    if (holds(node, field) || node.type === "hidden") continue;
    if (node instanceof Element && (matches(node, NATIVE) || node.querySelector(NATIVE))) break;
    const text = (node instanceof Text || node instanceof Element) && tidy(readText(walk(node), 40));
    if (text) return text.length <= 40 ? text : "";
  }
  return "";
}

// Returns the best name for a control that has neither an accessible name nor text, such as an icon.
function guessName(element) {
  const picture = matches(element, "img") ? element : (element.querySelector("[title], [aria-label]") ?? element.querySelector("img, svg, i"));
  const file = (picture?.getAttribute("src") ?? styleOf(element).content + styleOf(element).backgroundImage).match(/^(?!.*data:).*\/([\w-]+)\.\w+/)?.[1];
  const given = [element, picture].flatMap((each) => ["aria-label", "alt", "title", "placeholder"].map((name) => each?.getAttribute(name)));
  if (matches(element, "select, textarea, input:not([type=checkbox], [type=radio])")) given.push(readCaption(element));
  given.push(element.labels?.[0]?.textContent, element.getAttribute("name"));
  const marks = [picture?.querySelector("title")?.textContent, element.getAttribute("id"), file, element.getAttribute("class"), picture?.getAttribute("class")];
  return [...given, ...marks].map(tidy).find(Boolean)?.slice(0, 100) ?? "";
}

function describeInput(input) {
  const role = input.getAttribute("role") === "switch" ? "switch" : (INPUT_ROLES[input.type] ?? "textbox");
  if (/checkbox|radio/.test(input.type)) return { role, value: input.indeterminate ? "mixed" : input.checked ? "checked" : "" };
  if (role === "password" || styleOf(input).webkitTextSecurity !== "none") return { role: "password", value: input.value && "filled" };
  if (role === "file") return { role, value: [...input.files].map((file) => file.name).join(", ") };
  const format = role === "slider" ? `${input.min || 0} to ${input.max || 100}` : FORMATS[input.type];
  return { role, value: role === "button" ? "" : input.value, format, options: [...(input.list?.options ?? [])].map((option) => option.value) };
}

function describeField(element) {
  if (element.localName === "input") return describeInput(element);
  if (element.localName === "textarea") return { role: "textbox", value: element.value };
  if (isEditor(element)) return { role: "textbox", value: element.innerText.trim() };
  if (element.localName !== "select") return null;
  const label = (options) => [...options].map((option) => tidy(option.label).slice(0, 200)), shown = listOptions(element);
  const [options, disabled] = [false, true].map((isOff) => label(shown.filter((option) => matches(option, ":disabled") === isOff)));
  return { role: "select", value: label(element.selectedOptions).join(", "), options, disabled_options: disabled.slice(0, MOST_OPTIONS) };
}

// A code editor draws its text itself, and takes the keys through a field that cannot be seen.
function describeCodeEditor(element, place) {
  if (isDeclared(element)) return null;
  const hit = hitAt(...mapPoint(toFrame, ...place.point)), isText = (each) => each && styleOf(each).cursor === "text";
  const findHidden = (each) => [...each.querySelectorAll("textarea, [role=textbox]")].find((input) => input.checkVisibility() && !(isVisible(input) && reach(input)));
  const editor = (isText(hit) || isText(element.querySelector("pre"))) && closest(element, (each) => each.offsetHeight > element.offsetHeight * 1.5 || findHidden(each));
  const input = editor && findHidden(editor);
  return input ? { role: "textbox", value: readText(walk(element), LONGEST_VALUE), guess: input.ariaLabel ?? "Editor" } : null;
}

const listOptions = (list) => [...list.options].filter((option) => !option.hidden && styleOf(option).display !== "none");

// Most links and buttons hold only text and have no ARIA. That text is their name, so the browser need not be asked.
function isPlain(element) {
  if (!matches(element, "a[href], button") || element.firstElementChild || element.labels?.length) return false;
  const hasMeaning = element.getAttributeNames().some((name) => /^(aria-|role$|popovertarget|commandfor)/.test(name));
  return !hasMeaning && !!element.textContent.trim() && ["::before", "::after"].every((side) => getComputedStyle(element, side).content === "none");
}

// Returns the slider or box that an element draws, and keeps out of sight within itself.
function findHiddenInput(element) {
  const inputs = element.childElementCount > 5 || isDeclared(element) ? [] : element.querySelectorAll("input");
  return inputs.length === 1 && /range|checkbox|radio/.test(inputs[0].type) && !element.textContent.trim() && !reach(inputs[0]) ? inputs[0] : null;
}

function describeControl(element, place) {
  const field = controlOf(element) ?? findHiddenInput(element) ?? element, isLabel = field !== element; // It stands in for that field.
  const { options = [], value = "", ...facts } = describeField(field) ?? describeCodeEditor(element, place) ?? {};
  const plain = isPlain(element);
  const text = facts.role && !isLabel ? "" : tidy(plain ? (element.innerText ?? element.textContent) : (place.text ?? readText(walk(element), 200)));
  return {
    ...place,
    id: ids.get(element),
    text,
    guess: place.role || /[\p{L}\p{N}]/u.test(text) ? "" : guessName(field),
    value: (value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}… (cut short)` : value),
    options: options.slice(0, MOST_OPTIONS),
    more_options: Math.max(options.length - MOST_OPTIONS, 0),
    states: Object.keys(STATES).filter((state) => matches(field, STATES[state])),
    tag_role: matches(element, "a[href], area") ? "link" : "button",
    is_complete: isLabel || plain || !ids.has(element),
    ...facts,
  };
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
