// Reports what an agent in another process does to a page. It needs secrets.js.
(() => {
  const key = Symbol.for("webbench.inputs");
  if (window[key]) return;
  window[key] = true;
  const report = (input) => window.webbenchReport?.(JSON.stringify(input)).catch(() => {});
  const fraction = (value, side) => Math.min(Math.max(value / side, 0), 1);
  // Inside an embedded frame, the position on the screen is not known.
  const point = (x, y) => (window === top ? [fraction(x, innerWidth), fraction(y, innerHeight)] : null);
  const target = (event) => event.composedPath()[0];
  const listen = (type, listener) => addEventListener(type, listener, { capture: true, passive: true });

  const numbers = new WeakMap();
  const identify = (node) => numbers.get(node) ?? numbers.set(node, Math.random()).get(node);

  function describe(node) {
    const control = node.closest?.("a, button, input, select, textarea, label, summary, [role]") ?? node;
    const box = control.getBoundingClientRect?.();
    const name = control.ariaLabel || control.labels?.[0]?.innerText || control.innerText || control.placeholder || "";
    return {
      box: box && window === top && box.height < innerHeight ? [...point(box.left, box.top), ...point(box.right, box.bottom)] : null,
      node: identify(control.control ?? control),
      target: name.replace(/\s+/g, " ").trim().slice(0, 80),
    };
  }

  let pressedAt = -Infinity;
  listen("pointerdown", (event) => {
    pressedAt = performance.now();
    report({ kind: event.button === 2 ? "right_click" : "click", at: point(event.clientX, event.clientY), ...describe(target(event)) });
  });
  listen("click", (event) => {
    if (!event.isTrusted && performance.now() - pressedAt > 500) report({ kind: "click", ...describe(target(event)) });
  });
  listen("input", (event) => {
    const field = target(event);
    if (field.type === "checkbox" || field.type === "radio") return;
    const text = field.selectedOptions?.[0]?.label ?? field.value ?? field.innerText;
    const { isSecret, isConcealed } = window[Symbol.for("webbench.secrets")];
    report({ kind: "type", text: String(text).slice(0, 2000), secret: isSecret(field) || isConcealed(event), ...describe(field) });
  });
  listen("keydown", (event) => ["Enter", "Escape"].includes(event.key) && report({ kind: "press", text: event.key }));
  listen("wheel", (event) => report({ kind: "scroll", text: event.deltaY < 0 ? "up" : "down", at: point(event.clientX, event.clientY) }));
})();
