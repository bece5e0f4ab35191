// Shows only the fields that each rule's kind uses, adds rows, and shows what trying the rules gave.
// Without scripts every field is shown, each save gives one more row, and a try opens in a new tab.

const rows = document.querySelector("[data-rule-rows]");
const add = rows.querySelector("[data-add-rule]");

function showFields() {
  for (const rule of rows.querySelectorAll("[data-rule]")) {
    const [kind] = rule.querySelector("select").value.split(" ");
    const isTypedAhead = !kind && !rule.querySelector("[type=hidden]") && rule.querySelector("textarea").value;
    for (const field of rule.querySelectorAll("[data-kinds]")) field.hidden = !isTypedAhead && !field.dataset.kinds.split(" ").includes(kind);
  }
}

const blank = [...rows.querySelectorAll("[data-rule]")].at(-1).cloneNode(true);
add.hidden = false;
add.addEventListener("click", () => {
  const count = rows.querySelectorAll("[data-rule]").length;
  const rule = blank.cloneNode(true);
  for (const field of rule.elements) field.name = field.name.replace(/-\d+-/, `-${count}-`);
  rule.querySelector("[data-number]").textContent = count + 1;
  add.before(rule);
  showFields();
  rule.querySelector("select").focus();
});
rows.addEventListener("change", showFields);
showFields();

const trial = document.querySelector("[data-try]");
const result = document.querySelector("[data-tried]");
trial?.addEventListener("click", async (event) => {
  event.preventDefault();
  result.textContent = "Trying…";
  const response = await fetch(trial.formAction, { method: "POST", body: new FormData(trial.form) }).catch(() => null);
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  result.replaceChildren(page.querySelector("[data-checks]") ?? "That did not work. Check your connection, and that you are still signed in.");
});
trial?.closest("fieldset").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target === trial) return;
  event.preventDefault(); // or Enter would save the task
  trial.click();
});
