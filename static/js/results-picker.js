// Lets the user choose results by dropping them or with a button. A folder is packed into a tar in the browser.

import { packTar } from "./tar.js";

const isClutter = (path) => /(^|\/)(\.git|__MACOSX|\.DS_Store)(\/|$)/.test(path);

async function walk(entry) {
  if (isClutter(entry.fullPath)) return [];
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise((done, fail) => entry.file(done, fail)) }];
  const reader = entry.createReader();
  const children = [];
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) children.push(...batch);
  return (await Promise.all(children.map(walk))).flat();
}

// Makes a key for these exact files without reading them, so that choosing them again resumes their upload.
export function makeKey(entries) {
  let hash = 0xcbf29ce484222325n; // FNV-1a, since crypto.subtle is absent on plain HTTP
  for (const { path, file } of entries) {
    for (const char of `${path}|${file.size}|${file.lastModified}|`) hash = BigInt.asUintN(64, (hash ^ BigInt(char.codePointAt(0))) * 0x100000001b3n);
  }
  return hash.toString(16);
}

// `onChoose` gets null if the choice holds no files.
export function attachPicker(zone, onChoose) {
  const label = zone.querySelector("[data-chosen]");

  function choose(found) {
    const entries = found.filter(({ path }) => !isClutter(path)).sort((a, b) => (a.path < b.path ? -1 : 1));
    zone.classList.toggle("chosen", entries.length > 0);
    if (!entries.length) {
      label.textContent = "That holds no files. Choose the folder or file with your results.";
      return onChoose(null);
    }
    const alone = entries.length === 1 && !entries[0].path.includes("/");
    const chosen = { name: entries[0].path.split("/")[0], blob: alone ? entries[0].file : packTar(entries), key: makeKey(entries) };
    const size = chosen.blob.size < 2 ** 20 ? `${Math.ceil(chosen.blob.size / 1024)} KiB` : `${(chosen.blob.size / 2 ** 20).toFixed(1)} MiB`;
    label.textContent = `${chosen.name} (${alone ? "" : `${entries.length} files, `}${size})`;
    onChoose(chosen);
  }

  const listed = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  const archiveInput = zone.querySelector("[name=file]");
  archiveInput.required = false;
  archiveInput.className = "visually-hidden";
  zone.querySelector("[data-pick]").append(archiveInput);
  for (const button of zone.querySelectorAll("[data-pick]")) button.hidden = false;

  zone.addEventListener("change", ({ target }) => {
    choose(listed(target.files));
    target.value = ""; // or choosing the same file again would go unnoticed
  });
  // A browser reports an empty folder as it does a dialog that was closed.
  zone.querySelector("[data-folder]").addEventListener("cancel", () => {
    if (!zone.classList.contains("chosen")) label.textContent = "Nothing is chosen. If you chose a folder, it holds no files.";
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    choose(entries.length ? (await Promise.all(entries.map(walk))).flat() : listed(event.dataTransfer.files));
  });
}
