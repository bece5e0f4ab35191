// Returns the page as HTML that needs no stylesheet. Shadow roots and same-origin frames are inlined, and what styles
// hide is left out.
calls.writeHtml = (longest) => answerForPage(() => writeHtml(longest));

function writeHtml(longest) {
  const inert = document.implementation.createHTMLDocument();
  const dropped = new Set(["script", "style", "noscript", "template", "link"]);

  function copy(node, into) {
    if (node.nodeType === Node.TEXT_NODE) return into.append(node.data);
    if (node.nodeType !== Node.ELEMENT_NODE || dropped.has(node.localName)) return;
    const style = node.ownerDocument.defaultView.getComputedStyle(node);
    if (style.display === "none" && node.localName !== "source") return;
    const framed = node.localName === "iframe" && node.contentDocument?.body;
    const twin = into.appendChild(framed ? inert.createElement("div") : inert.importNode(node, false));
    if (style.visibility !== "visible") twin.setAttribute("hidden", "");
    // Styles can put inline elements on lines of their own, where their words must not run together.
    if (style.display !== "inline") (twin.before(" "), twin.after(" "));
    const assigned = node.assignedNodes?.() ?? [];
    for (const child of assigned.length ? assigned : (framed || rootOf(node) || node).childNodes) copy(child, twin);
  }

  if (!/html/.test(document.contentType)) return (document.querySelector("pre") ?? document.documentElement).textContent.slice(0, longest);
  inert.title = document.title;
  inert.body.remove();
  if (document.body) copy(document.body, inert.documentElement);
  return `<!doctype html>\n${inert.documentElement.outerHTML}`.slice(0, longest);
}
