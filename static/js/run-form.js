// Shows a run's option only while a harness that uses it is chosen. Without scripts, every option is shown.

for (const form of document.querySelectorAll("[data-run-form]")) {
  const { harness } = form.elements;
  const update = () => {
    for (const option of form.querySelectorAll("[data-harnesses]")) {
      const isUsed = option.dataset.harnesses.split(" ").includes(harness.value);
      option.hidden = !isUsed && !option.querySelector(".errorlist");
    }
  };
  harness.addEventListener("change", update);
  window.addEventListener("pageshow", update);
  update();
}
