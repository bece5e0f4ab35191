// Reports what enters a secret field, however it gets there. Running it again restores listeners that document.open() erased.
(() => {
  const secrets = (window[Symbol.for("webbench.secrets")] ??= (() => {
    // A "show password" button changes a field's type, or puts another field in its place.
    const unmasked = new WeakSet(), places = new WeakSet();
    const observer = new MutationObserver((changes) => {
      for (const { target, oldValue } of changes) if (oldValue?.toLowerCase() === "password") unmasked.add(target);
    });
    observer.observe(document, { subtree: true, attributeFilter: ["type"], attributeOldValue: true });
    const isAlone = (node) => node.localName === "input" && node.parentNode?.querySelectorAll("input").length === 1;
    function notePasswords(event) {
      for (const root of event.composedPath()) {
        if (!(root instanceof Document || root instanceof ShadowRoot)) continue;
        for (const field of root.querySelectorAll("input[type=password]")) (unmasked.add(field), isAlone(field) && places.add(field.parentNode));
      }
    }

    const takesText = (node) => node.matches?.("input, textarea, select") || node.isContentEditable;
    const isSecret = (node) =>
      node.type === "password" ||
      unmasked.has(node) ||
      (node.type === "text" && places.has(node.parentNode) && isAlone(node)) ||
      /password|one-time-code/i.test(node.getAttribute?.("autocomplete") ?? "") ||
      (takesText(node) && /disc|circle|square/.test(getComputedStyle(node).webkitTextSecurity));
    // An event from a closed shadow root seems to come from its host, which itself takes no text.
    const isConcealed = (event) => event.isTrusted && !takesText(event.composedPath()[0]);

    let entry = null; // This is the value that is being entered, with its field.
    function onInput(event) {
      const field = event.composedPath()[0], concealed = isConcealed(event);
      if (!concealed && !isSecret(field)) return;
      if (entry?.field !== field) entry = { field, id: Math.random(), text: "" };
      if (!concealed) entry.text = String(field.value ?? field.innerText ?? "");
      else if (event.inputType === "deleteContentBackward") entry.text = entry.text.slice(0, -1);
      else entry.text = event.data ? entry.text + event.data : "";
      if (!entry.text) return void (entry = null);
      const report = { id: entry.id, text: entry.text.slice(0, 2000), typed: event.isTrusted, concealed };
      window.webbenchSecret?.(JSON.stringify(report)).catch(() => {});
    }
    // No event reports focus moving within a closed shadow root, so any input that may move it ends the entry.
    function onLeaving(event) {
      if (event.type === "pointerdown" || event.key === "Enter" || event.key === " ") notePasswords(event);
      if (event.type === "pointerdown" || ["Tab", "Enter"].includes(event.key)) entry = null;
    }
    return { takesText, isSecret, isConcealed, listeners: { input: onInput, pointerdown: onLeaving, keydown: onLeaving } };
  })());
  for (const [type, listener] of Object.entries(secrets.listeners)) addEventListener(type, listener, { capture: true, passive: true });
})();
