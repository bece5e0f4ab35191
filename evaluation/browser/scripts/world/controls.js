// Finds what a person could operate on the screen. The browser supplies the listeners, and later the names and roles.

const NATIVE = "a[href], area[href], button, input, select, textarea, summary, audio[controls], video[controls], select:open option";
const ROLES = /\b(button|link|checkbox|radio|switch|tab|menuitem\w*|option|combobox|textbox|searchbox|slider|spinbutton|treeitem)\b/;
const CURSORS = /^(pointer|grab|move|zoom-in|\w+-resize)$/;
// A list often has one listener for all its rows.
const ROWS = "li, tr, [role=row], [role=gridcell], [data-id], [data-key], [data-value], [data-index], [data-action]";
const INPUT_ROLES = { submit: "button", button: "button", reset: "button", image: "button", range: "slider", checkbox: "checkbox", radio: "radio", password: "password", file: "file" };
const FORMATS = { date: "YYYY-MM-DD", time: "HH:MM", month: "YYYY-MM", week: "YYYY-Www", "datetime-local": "YYYY-MM-DD HH:MM", color: "#rrggbb" };
const STATES = { disabled: ":disabled", invalid: ":user-invalid, [aria-invalid=true]" };
const LONGEST_VALUE = 2000;
const MOST_OPTIONS = 300;
let surveyed = [];

const touchesView = (box) => box.bottom >= view[1] && box.top <= view[3] && box.right >= view[0] && box.left <= view[2];
const isEditor = (element) => !!element.editContext || (element.isContentEditable && (element === document.body || !parentOf(element)?.isContentEditable));
const isDeclared = (element) => element.matches(NATIVE) || ROLES.test(element.getAttribute("role")) || isEditor(element);

calls.surveyScreen = () => {
  const wantsText = (element, box) => !box.height || touchesView(box) || element === document.body;
  surveyed = [];
  for (const entry of walk(document.documentElement, wantsText)) {
    const [node, box] = entry;
    if (!box || touchesView(box) || !box.height) surveyed.push(entry);
    if (box && node.localName === "map") surveyed.push(...[...node.areas].map((area) => [area, box]));
  }
  const isNew = (element, box) => (touchesView(box) || !box.height) && (!ids.has(element) || mayConceal(element));
  return offer(surveyed.filter(([node, box]) => box && isNew(node, box)).map(([element]) => element));
};

// Returns why an element may be a control: it is "declared" as one, "behaves" as one, or "may" be one. Else null.
function classify(element, listeners) {
  if (element === document.documentElement || element.matches(FRAMES)) return null;
  if (isDeclared(element)) return "declared";
  if (element === document.body) return null;
  if (element.control) return "label";
  const { cursor } = styleOf(element), parent = parentOf(element), listens = listeners[ids.get(element)];
  if (listens === "click" || element.getAttribute("draggable") === "true") return "behaves";
  if (CURSORS.test(cursor) && styleOf(parent).cursor !== cursor) return "styled";
  const isDelegated = () => element.matches(ROWS) && closest(parent, (each) => listeners[ids.get(each)] === "click" && !fillsScreen(each));
  return listens || element.getAttribute("tabindex") === "0" || isDelegated() ? "may" : null;
}

function fillsScreen(element) {
  const { width, height } = element.getBoundingClientRect();
  return element === document.documentElement || element === document.body || (width > innerWidth * 0.95 && height > innerHeight * 0.95);
}

function isVisible(element) {
  // A transparent field often lies over the picture of one.
  const lit = element.matches("input, select") ? parentOf(element) : element;
  return styleOf(element).visibility === "visible" && opacityOf(lit) >= 0.05;
}

const areaOf = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
const isField = (element) => element.matches("input, select, textarea") || isEditor(element);

// Returns the controls on the screen in their order, each with where it is, and without those that repeat another.
function findControls(elements, listeners) {
  const kinds = new Map(elements.map((element) => [element, classify(element, listeners)]).filter(([element, kind]) => kind && isVisible(element)));
  const takesClicks = (element) => kinds.has(element) && kinds.get(element) !== "may";
  const places = new Map([...kinds.keys()].map((element) => [element, reach(element, takesClicks)]).filter(([, place]) => place));
  const found = new Map(places);
  const above = (element) => closest(parentOf(element), (each) => found.has(each));
  const isWhole = (element) => kinds.get(element) === "declared" || kinds.get(element) === "label";
  const listInner = () => Map.groupBy(found.keys(), above);
  for (const element of found.keys()) if (element.control && found.has(element.control)) found.delete(element);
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
  return [...found];
}

// Returns the short text that stands just before a field, where a person would look for its label.
function readCaption(field) {
  for (let [node, rises] = [field, 0]; node && rises < 3; node = node.previousSibling ?? (rises++, node.parentElement)) {
    if (node.contains(field) || node.type === "hidden") continue;
    if (node.matches?.(NATIVE) || node.querySelector?.(NATIVE)) break;
    const text = [Node.TEXT_NODE, Node.ELEMENT_NODE].includes(node.nodeType) && tidy(readText(walk(node), 40));
    if (text) return text.length <= 40 ? text : "";
  }
  return "";
}

// Returns the best name for a control that has neither an accessible name nor text, such as an icon.
function guessName(element) {
  const picture = element.matches("img") ? element : (element.querySelector("[title], [aria-label]") ?? element.querySelector("img, svg, i"));
  const file = (picture?.getAttribute("src") ?? styleOf(element).content + styleOf(element).backgroundImage).match(/^(?!.*data:).*\/([\w-]+)\.\w+/)?.[1];
  const given = [element, picture].flatMap((each) => ["aria-label", "alt", "title", "placeholder"].map((name) => each?.getAttribute(name)));
  if (element.matches("select, textarea, input:not([type=checkbox], [type=radio])")) given.push(readCaption(element));
  given.push(element.getAttribute("name"));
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
  const [options, disabled] = [false, true].map((isOff) => label(shown.filter((option) => option.matches(":disabled") === isOff)));
  return { role: "select", value: label(element.selectedOptions).join(", "), options, disabled_options: disabled.slice(0, MOST_OPTIONS) };
}

// A code editor draws its text itself, and takes the keys through a field that cannot be seen.
function describeCodeEditor(element, place) {
  const hit = !isDeclared(element) && hitAt(...mapPoint(toFrame, ...place.point));
  const findInput = (each) => [...each.querySelectorAll("textarea, [role=textbox]")].find((input) => input.checkVisibility());
  const editor = hit && styleOf(hit).cursor === "text" && closest(element, (each) => each.offsetHeight > element.offsetHeight * 1.5 || findInput(each));
  const input = editor && findInput(editor);
  return input ? { role: "textbox", value: readText(walk(element), LONGEST_VALUE), guess: input.ariaLabel ?? "Editor" } : null;
}

const listOptions = (list) => [...list.options].filter((option) => !option.hidden && styleOf(option).display !== "none");

function describeControl(element, place) {
  const field = element.control ?? element, isLabel = field !== element; // The label of a hidden field stands in for it.
  const { options = [], value = "", ...facts } = describeField(field) ?? describeCodeEditor(element, place) ?? {};
  const text = facts.role && !isLabel ? "" : tidy(place.text ?? readText(walk(element), 200));
  return {
    ...place,
    id: ids.get(element),
    text,
    guess: place.role || /[\p{L}\p{N}]/u.test(text) ? "" : guessName(field),
    value: (value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE)}… (cut short)` : value).toWellFormed(),
    options: options.slice(0, MOST_OPTIONS),
    more_options: Math.max(options.length - MOST_OPTIONS, 0),
    states: Object.keys(STATES).filter((state) => field.matches(STATES[state])),
    is_label: isLabel,
    ...facts,
  };
}

calls.readScreen = (listeners, mostControls, longestText) => {
  const elements = surveyed.filter(([node, box]) => box && ids.has(node) && node.isConnected).map(([element]) => element);
  const controls = findControls(elements, listeners);
  return {
    text: readText(surveyed.filter(([node]) => node.isConnected), longestText),
    controls: controls.slice(0, mostControls).map((control) => describeControl(...control)),
    more_controls: Math.max(controls.length - mostControls, 0),
    is_pdf: isPdf(),
    panes: elements.map(describePane).filter(Boolean),
    frames: elements.filter((element) => element.matches(FRAMES)).map(describeFrame).filter(Boolean),
  };
};
