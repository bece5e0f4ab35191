// Says what kind of field has the focus, or gives the frame that holds it. It needs secrets.js.
// A date or time is filled in here, if there is a text, since keys would go to just one of its parts.
(text) => {
  const SHADOW_HOSTS = /-|^(article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span)$/;
  const { takesText, isSecret } = window[Symbol.for("webbench.secrets")];
  let field = document.activeElement;
  while (field?.shadowRoot?.activeElement) field = field.shadowRoot.activeElement;
  if (!field) return "secret";
  if (field.matches("iframe, frame, object, embed")) return field;
  if (isSecret(field)) return "secret";
  // If an element has the focus but cannot take it, the real field is in its closed shadow root. A custom element may
  // do both.
  const mayConceal = SHADOW_HOSTS.test(field.localName) && !field.shadowRoot && !takesText(field) && field.matches(":focus");
  if (mayConceal && (field.localName.includes("-") || !field.hasAttribute("tabindex"))) return "secret";
  if (text === null || !["date", "time", "month", "week", "datetime-local"].includes(field.type)) return "";
  const american = field.type === "date" && text.match(/^(\d\d)\W?(\d\d)\W?(\d{4})$/);
  const value = american ? `${american[3]}-${american[1]}-${american[2]}` : text;
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, value);
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  return field.value || !text ? "filled" : "refused";
}
