// Lets a file field that expects an archive take a folder, which is packed into a tar in the browser.

import { packTar } from "./tar.js";

for (const field of document.querySelectorAll("[data-takes-folder]")) {
  const picker = Object.assign(document.createElement("input"), { type: "file", webkitdirectory: true, hidden: true });
  const button = Object.assign(document.createElement("input"), { type: "button", value: "Or choose a folder" });
  const status = Object.assign(document.createElement("span"), { role: "status" });
  button.addEventListener("click", () => picker.click());
  picker.addEventListener("cancel", () => (status.textContent = " Nothing new is chosen. If you chose a folder, it holds no files."));
  picker.addEventListener("change", () => {
    const entries = [...picker.files].map((file) => ({ path: file.webkitRelativePath, file })).filter(({ path }) => !/\/\.(git|venv)\//.test(path));
    picker.value = ""; // or choosing the same folder again would go unnoticed
    status.textContent = entries.length ? "" : " That folder holds no files.";
    if (!entries.length) return;
    const packed = new DataTransfer();
    packed.items.add(new File([packTar(entries)], `${entries[0].path.split("/")[0]}.tar`));
    field.files = packed.files;
  });
  field.after(picker, button, status);
}
