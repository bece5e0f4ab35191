// Walks a frame's nodes as they are rendered, through shadow roots and slots, and links them to the browser's ids.

// `:is()` is put around newer selectors here, so that an older Chromium ignores them.

const closedRoots = new WeakMap();
const slots = new WeakMap(); // A node in a closed root's slot does not tell its own `assignedSlot`.
const ids = new WeakMap();
const nodes = new Map();
let offered = [], mayAsk = false;

const rootOf = (element) => element.shadowRoot ?? closedRoots.get(element);
const slotOf = (node) => node.assignedSlot ?? (slots.get(node)?.getRootNode().host === node.parentNode ? slots.get(node) : null);
const parentOf = (node) => slotOf(node) ?? node.parentElement ?? node.parentNode?.host ?? null;
// A form's fields hide its properties of the same names.
const matches = (element, selector) => Element.prototype.matches.call(element, selector);
const controlOf = (element) => (element.localName === "label" ? element.control : null);
const findNode = (id) => nodes.get(id)?.deref();
const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();

// Adds what is rendered within an element to a stack, the first on top.
function pushChildren(stack, element, withText) {
  const name = element.localName, assigned = name === "slot" ? (element.assignedNodes?.() ?? []) : [];
  const given = name === "details" && !element.open ? [...element.querySelectorAll(":scope > summary:first-of-type")] : assigned.length ? assigned : null;
  const push = (node) => (node instanceof Element || (withText && node instanceof Text)) && stack.push(node);
  for (const node of assigned) slots.set(node, element);
  const parent = rootOf(element) ?? element;
  if (given) given.reverse().forEach(push);
  else if (withText) for (let node = parent.lastChild; node; node = node.previousSibling) push(node);
  else for (let node = parent.lastElementChild; node; node = node.previousElementSibling) stack.push(node);
}

function closest(node, test) {
  while (node && !test(node)) node = parentOf(node);
  return node;
}

const holds = (outer, inner) => !!closest(inner, (node) => node === outer);

// Yields each rendered element with its box, and each text with null. `wantsText` is asked about the text's parent.
function* walk(top, wantsText = () => true) {
  const stack = top ? [top] : [];
  while (stack.length) {
    const node = stack.pop();
    if (node instanceof Text) {
      yield [node, null];
      continue;
    }
    const box = node.getBoundingClientRect();
    if (!box.width && !box.height && styleOf(node).display === "none") continue;
    yield [node, box];
    pushChildren(stack, node, wantsText(node, box));
  }
}

// Only the browser can tell whether an element has a closed root, and it may get one at any time.
const SHADOW_HOSTS = /^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
const mayConceal = (element) =>
  !rootOf(element) && (/-/.test(element.localName) || (SHADOW_HOSTS.test(element.localName) && !element.firstElementChild && !element.textContent.trim()));

const isUnknown = (element) => !ids.has(element) || mayConceal(element);

// Answers a call, unless it may still ask about these elements. It then returns them, so that the browser reports their
// ids and closed roots, and the call is made again with those.
function answerAfter(elements, answer) {
  return mayAsk && elements.length ? (offered = [...new Set(elements)]) : answer();
}

function run(name, place, learned, asks, given) {
  learned.forEach((id, index) => (ids.set(offered[index], id), nodes.set(id, new WeakRef(offered[index]))));
  mayAsk = asks;
  begin(place);
  const answer = calls[name](...given);
  return answer === offered ? offered : Promise.resolve(answer).then((value) => JSON.stringify(value ?? null));
}

calls.addRoot = (root) => void closedRoots.set(root.host, root);
