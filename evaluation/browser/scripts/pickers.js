// Draws an open <select>'s list inside the page. The native list is a separate window, which a simulated click cannot
// reach.
(() => {
  const OPEN = "data-webbench-open";
  if (!CSS.supports("appearance", "base-select")) return;
  const sheet = new CSSStyleSheet();
  addEventListener("pointerdown", (event) => {
    const list = event.composedPath()[0];
    if (list.localName !== "select" || list.multiple || list.size > 1 || list.hasAttribute(OPEN)) return;
    const root = list.getRootNode(), { width, height } = list.getBoundingClientRect();
    sheet.replaceSync(`[${OPEN}], [${OPEN}]::picker(select) { appearance: base-select !important }
      [${OPEN}] { box-sizing: border-box; width: ${width}px; height: ${height}px; overflow: hidden; white-space: nowrap }`);
    if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets.push(sheet);
    list.setAttribute(OPEN, "");
    list.addEventListener("change", () => list.removeAttribute(OPEN), { once: true });
  }, true);
})();
