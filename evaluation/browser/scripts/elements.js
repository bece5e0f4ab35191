// Lists what can be acted on, and the text, in the visible part of one frame.
() => {
  const MOST_ELEMENTS = 300;
  const MOST_TEXT = 8000;
  const CONTROLS = "a[href], button, input, select, textarea, summary, [onclick], [contenteditable=''], [contenteditable=true]";
  const ROLES = /^(button|link|checkbox|radio|switch|tab|menuitem\w*|option|combobox|textbox|searchbox|slider|treeitem)$/;
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 200);
  const clip = (box) => [Math.max(box.left, 0), Math.max(box.top, 0), Math.min(box.right, innerWidth), Math.min(box.bottom, innerHeight)];
  const onScreen = ([left, top, right, bottom]) => right - left >= 2 && bottom - top >= 2;

  function* walk(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      yield walker.currentNode;
      if (walker.currentNode.shadowRoot) yield* walk(walker.currentNode.shadowRoot);
    }
  }

  function findBox(node) {
    for (const box of [...node.getClientRects()].map(clip).filter(onScreen)) {
      const hit = node.getRootNode().elementFromPoint((box[0] + box[2]) / 2, (box[1] + box[3]) / 2);
      if (hit && (node.contains(hit) || hit.closest("label")?.control === node)) return box;
    }
    return null;
  }

  function isControl(node) {
    if (node.matches(CONTROLS) || ROLES.test(node.getAttribute("role"))) return !node.disabled;
    const pointer = (element) => element && getComputedStyle(element).cursor === "pointer";
    return pointer(node) && !pointer(node.parentElement) && !(node.control && findBox(node.control));
  }

  function findRole(node) {
    const kinds = { submit: "button", button: "button", reset: "button", image: "button", range: "slider" };
    if (node.localName === "input") {
      return kinds[node.type] ?? (["checkbox", "radio", "password", "file"].includes(node.type) ? node.type : "textbox");
    }
    const tags = { a: "link", select: "select", textarea: "textbox" };
    return node.getAttribute("role") || tags[node.localName] || (node.isContentEditable ? "textbox" : "button");
  }

  function findName(node) {
    const named = node.getRootNode().getElementById(node.getAttribute("aria-labelledby"));
    const label = [...(node.labels?.[0]?.childNodes ?? [])].filter((child) => child !== node).map((child) => child.textContent).join(" ");
    const own = node.matches("select, textarea") ? "" : findRole(node) === "button" ? node.innerText || node.value : node.innerText;
    const names = [node.getAttribute("aria-label"), named?.textContent, label, own, node.placeholder, node.title, node.querySelector("img")?.alt, node.name];
    return names.map((name) => tidy(typeof name === "string" ? name : "")).find(Boolean) ?? "";
  }

  function findValue(node, role) {
    if (role === "checkbox" || role === "radio") return node.checked || node.ariaChecked === "true" ? "checked" : "";
    if (role === "password") return node.value ? "filled" : "";
    if (node.localName === "select") return tidy(node.selectedOptions[0]?.label);
    return role === "textbox" || role === "slider" ? tidy(node.value ?? node.innerText) : "";
  }

  const nodes = [], elements = [], range = document.createRange();
  let text = "", lastTop = null;
  for (const node of walk(document.body ?? document)) {
    if (node.nodeType === Node.TEXT_NODE) {
      if (text.length > MOST_TEXT || !node.data.trim()) continue;
      range.selectNode(node);
      const box = range.getBoundingClientRect();
      if (!onScreen(clip(box)) || !node.parentElement?.checkVisibility({ visibilityProperty: true })) continue;
      text += (Math.abs(box.top - lastTop) < 8 ? " " : "\n") + node.data.replace(/\s+/g, " ").trim();
      lastTop = box.top;
    } else if (elements.length < MOST_ELEMENTS && onScreen(clip(node.getBoundingClientRect())) && isControl(node)) {
      const box = findBox(node), role = findRole(node);
      if (!box) continue;
      const options = node.localName === "select" ? [...node.options].slice(0, 100).map((option) => tidy(option.label)) : [];
      nodes.push(node);
      elements.push({ role, name: findName(node), value: findValue(node, role), options, box });
    }
  }
  window[Symbol.for("webbench.elements")] = nodes;
  return JSON.stringify({ elements, text: text.trim().slice(0, MOST_TEXT) });
}
