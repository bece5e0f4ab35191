// Says what kind of field has the focus. A date or time is filled in here, since keys would go to just one of its parts.
(text) => {
  let field = document.activeElement;
  while (field?.shadowRoot?.activeElement) field = field.shadowRoot.activeElement;
  if (field?.type === "password" || /password|one-time-code/.test(field?.autocomplete ?? "")) return "secret";
  if (!["date", "time", "month", "week", "datetime-local"].includes(field?.type)) return "";
  const american = field.type === "date" && text.match(/^(\d\d)\W?(\d\d)\W?(\d{4})$/);
  const value = american ? `${american[3]}-${american[1]}-${american[2]}` : text;
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, value);
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  return field.value || !text ? "filled" : "refused";
}
