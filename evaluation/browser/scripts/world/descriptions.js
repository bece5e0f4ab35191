// Describes a control: its value and options, and a name and role for when the accessibility tree has none.

const INPUT_ROLES = { submit: "button", button: "button", reset: "button", image: "button", range: "slider", checkbox: "checkbox", radio: "radio", password: "password", file: "file" };
const FORMATS = { date: "YYYY-MM-DD", time: "HH:MM", month: "YYYY-MM", week: "YYYY-Www", "datetime-local": "YYYY-MM-DD HH:MM", color: "#rrggbb" };
const STATES = { disabled: ":disabled", invalid: ":user-invalid, [aria-invalid=true]" };
const LONGEST_VALUE = 2000;
const MOST_OPTIONS = 300;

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
