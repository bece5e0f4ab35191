// Puts back what was typed into a form that was refused, or was sent after its session had ended.
// The text is kept in this tab, until its next page. Passwords, keys and files are never kept.

const KEY = "webbench.typed";
const NOT_KEPT = ["password", "hidden", "file", "submit", "button"];
const nameOf = (form) => form.getAttribute("action") ?? "";
const isToggle = (field) => ["checkbox", "radio"].includes(field.type);
const listFields = (form) => [...form.elements].filter((field) => field.name && !field.multiple && !NOT_KEPT.includes(field.type));

function restore(typed) {
  const form = [...document.querySelectorAll("form[method=post]")].find((each) => nameOf(each) === typed.form);
  for (const field of form ? listFields(form) : []) {
    const values = typed.fields.filter(([name]) => name === field.name).map(([, value]) => value);
    if (isToggle(field)) field.checked = values.includes(field.value);
    else if (values.length && values[0] !== field.value) field.value = values[0];
    else continue;
    if (!isToggle(field)) field.closest("details")?.setAttribute("open", "");
    field.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

const kept = JSON.parse(sessionStorage.getItem(KEY));
if (document.querySelector("[data-interruption], #login-form")) {
  if (kept) sessionStorage.setItem(KEY, JSON.stringify({ ...kept, wasInterrupted: true }));
} else {
  sessionStorage.removeItem(KEY);
  const isLost = kept?.wasInterrupted || document.querySelector("[data-refusal]");
  if (isLost && kept?.path === location.pathname) restore(kept);
  addEventListener("submit", ({ target: form, defaultPrevented }) => {
    if (form.getAttribute("method") !== "post" || defaultPrevented) return;
    const fields = listFields(form).filter((field) => !isToggle(field) || field.checked).map(({ name, value }) => [name, value]);
    sessionStorage.setItem(KEY, JSON.stringify({ path: location.pathname, form: nameOf(form), fields }));
  });
}
