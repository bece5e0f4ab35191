// Returns a page's title, its text up to `longest` characters, and two flags. With `whole`, the text includes shadow
// roots.
(longest, whole) => {
  function* readShadows(root) {
    for (const { shadowRoot } of root.querySelectorAll("*")) {
      if (!shadowRoot) continue;
      for (const child of shadowRoot.childNodes) yield child.checkVisibility?.() ? child.innerText : child.nodeType === Node.TEXT_NODE ? child.data : "";
      yield* readShadows(shadowRoot);
    }
  }
  return JSON.stringify({
    title: document.title.slice(0, 500),
    text: [document.body?.innerText, ...(whole ? readShadows(document) : [])].filter((text) => text?.trim()).join("\n").slice(0, longest),
    more_below: scrollY + innerHeight < (document.scrollingElement?.scrollHeight ?? 0) - 2,
    interstitial: !!document.querySelector("#challenge-form, #challenge-running, #px-captcha, iframe[src*='captcha-delivery.com']"),
  });
}
