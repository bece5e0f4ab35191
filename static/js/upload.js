// Sends the submit form through the API in parts, so that a large upload shows progress and can be resumed.

import { attachPicker, makeKey } from "./results-picker.js";

const TRIES = 6;
const form = document.querySelector("[data-upload]");
const error = form.querySelector("[data-error]");
const progress = form.querySelector("[data-progress]");
let chosen = null;
let suggestedName = "";

class SignedOutError extends Error {}

// The cookie is preferred, since it changes when the user signs in again in another tab.
const findToken = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? form.elements.csrfmiddlewaretoken.value;

async function call(method, path, body) {
  const isPart = body instanceof Blob;
  const headers = { "X-CSRFToken": findToken(), "Content-Type": isPart ? "application/octet-stream" : "application/json" };
  for (let attempt = 1; attempt <= TRIES; attempt += 1) {
    const response = await fetch(form.dataset.upload + path, { method, headers, body: isPart ? body : JSON.stringify(body) }).catch(() => null);
    // A full disk, which is 507, outlasts these tries.
    if (response && (response.status < 500 || response.status === 507) && !(isPart && response.status === 409)) {
      const answer = await response.json().catch(() => ({}));
      if (response.ok) return answer;
      if ([401, 403].includes(response.status)) throw new SignedOutError("You have been signed out. Your results and what you typed are still here. ");
      throw new Error(answer.detail ?? (Object.entries(answer).map(([field, text]) => `${field}: ${text}`).join("\n") || `The server answered HTTP ${response.status}.`));
    }
    await new Promise((resume) => setTimeout(resume, 250 * 2 ** attempt));
  }
  throw new Error("The connection was lost. Submit again to go on from where it stopped.");
}

function describe(submitter) {
  const fields = Object.fromEntries(new FormData(form));
  const price = (text) => (text === "" ? null : Number(text));
  return {
    suite: form.dataset.suite,
    version: Number(form.dataset.version),
    team: fields.team,
    agent: fields.agent,
    model: fields.model,
    notes: fields.notes,
    links: fields.links.split(/\s+/).filter(Boolean),
    columns: fields.columns.split("\n").filter((line) => line.trim()),
    input_price_usd: price(fields.input_price_usd),
    output_price_usd: price(fields.output_price_usd),
    dry_run: submitter?.name === "dry_run",
    keep_details: true,
    ask_first: true,
  };
}

// A table of verdicts is sent as the end of the same upload.
function addVerdicts(results) {
  const [file] = form.elements.verdicts.files;
  if (!file) return results;
  if (!file.size) throw new Error(`${file.name}: is empty`);
  const key = `${results.key}-${makeKey([{ path: file.name, file }])}`;
  return { ...results, key, blob: new Blob([results.blob, file]), verdicts_name: file.name, verdicts_bytes: file.size };
}

async function send(submitter) {
  if (!chosen) throw new Error("Choose a folder or a file of results first.");
  const { blob, ...sent } = addVerdicts(chosen);
  const upload = await call("POST", "", { ...describe(submitter), ...sent, size_bytes: blob.size });
  const total = Math.ceil(blob.size / upload.part_bytes);
  let done = total - upload.missing_parts.length;
  const report = () => {
    Object.assign(progress.querySelector("progress"), { max: total, value: done });
    progress.querySelector("p").textContent = `${Math.round((100 * done) / total)}% uploaded`;
  };
  progress.hidden = false;
  report();
  for (const number of upload.missing_parts) {
    await call("PUT", `${upload.id}/parts/${number}/`, blob.slice(number * upload.part_bytes, (number + 1) * upload.part_bytes));
    done += 1;
    report();
  }
  const { url } = await call("POST", `${upload.id}/finish/`, {});
  location.assign(upload.missing_parts.length ? url : `${url}?again`);
}

function showError(failure) {
  Object.assign(error, { textContent: failure.message, hidden: false });
  if (!(failure instanceof SignedOutError)) return;
  const link = Object.assign(document.createElement("a"), { href: form.dataset.signIn, target: "_blank", textContent: "Sign in in a new tab" });
  error.append(link, ", then come back and send them again.");
}

attachPicker(form.querySelector("[data-drop]"), (results) => {
  chosen = results;
  error.hidden = true;
  const { agent } = form.elements;
  if (!results || ![suggestedName, ""].includes(agent.value)) return;
  agent.value = suggestedName = results.name.replace(/(\.(zip|7z|tar|tgz|tbz2|txz|tzst|gz|bz2|xz|zst|eval|csv|tsv|xlsx|jsonl)){1,4}$/i, "");
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const buttons = form.querySelectorAll("button");
  for (const button of buttons) button.disabled = true;
  error.hidden = true;
  try {
    await send(event.submitter);
  } catch (failure) {
    showError(failure);
    progress.hidden = true;
  } finally {
    for (const button of buttons) button.disabled = false;
  }
});
