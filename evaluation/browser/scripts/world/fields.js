// Inspects and sets the element that an action is aimed at, which is kept as the `target`.

const SET_WHOLE = /^(date|time|month|week|datetime-local|color|range)$/; // Keys would reach just one part of these.
const OPEN = "data-webbench-open";
const passwords = new WeakSet(); // These are the fields that were seen masked.
let target = null;

const aim = (element) => ((target = element), answerAfter(element && isUnknown(element) ? [element] : [], describeTarget));
const takesText = (element) => matches(element, "textarea, input:read-write, input[readonly]") || element.isContentEditable || !!element.editContext;

const findField = () => target.closest("select") ?? (target.closest("a, button, input, textarea") ? null : target.closest("label")?.control) ?? findHiddenInput(target) ?? target;

calls.aimAtId = (id) => aim(findNode(id) ?? null);

calls.aimAtPoint = (x, y) => {
  const point = mapPoint(toFrame, x, y), hit = hitAt(...point);
  const isPassedOver = (each) => letsClicksThrough(each) && listRects(each).some((rect) => isInside(rect, ...point));
  return aim([...(hit?.querySelectorAll(DISABLED) ?? [])].find(isPassedOver) ?? hit);
};

calls.aimAtFocus = () => {
  let element = document.activeElement;
  while (element && rootOf(element)?.activeElement) element = rootOf(element).activeElement;
  return aim(element);
};

const findInput = (selector) => target?.getRootNode().querySelector(selector) ?? document.querySelector(selector);

calls.aimAtOpenPicker = () => aim(findInput("input:is(:open)"));
calls.readToday = () => new Date().toLocaleDateString("sv");

calls.findPoint = (id) => (findNode(id)?.isConnected && reach(findNode(id), isDeclared)?.point) || null;

function describeTarget() {
  if (!target) return null;
  for (const each of target.getRootNode().querySelectorAll("input[type=password]")) passwords.add(each);
  const field = findField(), isField = matches(field, "input, textarea"), rect = toRect(field.getBoundingClientRect());
  const isOff = (each) => matches(each, ":disabled:not(fieldset)") || (each.ariaDisabled === "true" && isDeclared(each));
  return {
    id: ids.get(target) ?? 0,
    frame: matches(target, FRAMES) ? describeFrame(target) : null,
    kind: field.localName === "select" ? "select" : field.localName === "input" && (SET_WHOLE.test(field.type) || field.type === "file") ? field.type : takesText(field) ? "text" : "",
    disabled: isOff(field) || !!closest(target, isOff),
    read_only: isField ? field.readOnly : field.ariaReadOnly === "true",
    secret: passwords.has(field) || /password|one-time-code/i.test(field.getAttribute("autocomplete") ?? "") || styleOf(field).webkitTextSecurity !== "none",
    // A code editor types into a hidden field, which does not hold the text.
    value: isField && hasArea(intersect(rect, clipAround(field)), 8) && opacityOf(field) >= 0.05 ? field.value.slice(0, 20_000) : null,
    is_button: !!closest(target, (each) => matches(each, "button, a[href], summary, [role=button], [role=link], input:is([type=button], [type=submit], [type=reset], [type=checkbox], [type=radio])")),
    takes_wheel: field.type === "number" && matches(field, ":focus"),
    least: field.getAttribute("min") ?? "",
    most: field.getAttribute("max") ?? "",
    box: mapRect(toScreen, rect),
    near_picker: !!findInput("input:is([type^=date], [type=time], [type=month], [type=week], [type=color])"),
  };
}

function announce(field) {
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: type === "input" }));
}

// Sets a field that takes its value whole, and returns the value that it then has. A value that it refuses gives null.
calls.setValue = (id, value) => {
  target = findNode(id);
  const field = findField(), before = field.value;
  field.focus({ preventScroll: true });
  field.value = value;
  const isRefused = field.type === "range" ? !value || isNaN(value) : field.type === "color" ? !CSS.supports("color", value) : value && !field.value;
  if (isRefused) return (field.value = before), null;
  if (field.value !== before) announce(field);
  return field.value;
};

// Chooses an option of a list, and returns why it could not, or "".
calls.chooseOption = (wanted) => {
  const list = findField(), plain = (text) => tidy(text).normalize("NFKC");
  const tests = [(option) => plain(option.label) === plain(wanted), ...["label", "value"].map((key) => (option) => plain(option[key]).toLowerCase() === plain(wanted).toLowerCase())];
  const fitting = tests.map((test) => listOptions(list).filter(test)).find((options) => options.length) ?? [];
  const option = fitting.find((each) => !matches(each, ":disabled"));
  if (!option) return fitting.length ? "That option is disabled." : "The list has no such option.";
  list.focus({ preventScroll: true });
  if (option.selected && !list.multiple) return "";
  option.selected = !option.selected;
  announce(list);
  return "";
};

// Has a list open inside the page. Its native popup is a separate window, which a simulated click cannot reach.
const listSheet = new CSSStyleSheet();
calls.openListInPage = () => {
  const list = target;
  if (list.localName !== "select" || list.multiple || list.size > 1 || styleOf(list).appearance === "base-select") return;
  const root = list.getRootNode(), { offsetWidth, offsetHeight } = list, { font } = styleOf(list);
  listSheet.replaceSync(`[${OPEN}], [${OPEN}]::picker(select) { appearance: base-select !important }
    [${OPEN}] { font: ${font}; min-height: 0; padding: 0 4px; box-sizing: border-box; width: ${offsetWidth}px; height: ${offsetHeight}px; overflow: hidden; white-space: nowrap; align-items: center }`);
  if (!root.adoptedStyleSheets.includes(listSheet)) root.adoptedStyleSheets.push(listSheet);
  list.setAttribute(OPEN, "");
  for (const type of ["change", "focusout"]) list.addEventListener(type, () => setTimeout(() => list.matches(":is(:open)") || list.removeAttribute(OPEN)));
};
