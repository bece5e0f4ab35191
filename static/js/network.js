// Loads the network panel after the player, and filters it in place. Its links and form also work without this script.

import { fetchFragment } from "./fragments.js";

const TYPING_PAUSE_MS = 250;
const panel = document.querySelector("[data-network]");
const path = panel.dataset.network;
let latest = 0;
let timer;

async function load(query, { keepForm = false } = {}) {
  const request = ++latest;
  const fragment = await fetchFragment(`${path}${query}`);
  if (!fragment || request !== latest) return;
  if (keepForm) panel.querySelector("[data-requests]").replaceWith(fragment.querySelector("[data-requests]"));
  else panel.replaceChildren(fragment);
  panel.querySelector("[data-apply]").hidden = true;
  if (location.pathname === path) history.replaceState(null, "", `${path}${query}`);
}

function openRequest(hash) {
  if (/^#request-\d+$/.test(hash)) panel.querySelector(hash)?.setAttribute("open", "");
}

function filter(event) {
  event.preventDefault();
  const query = `?${new URLSearchParams(new FormData(panel.querySelector("form")))}`;
  clearTimeout(timer);
  timer = setTimeout(() => load(query, { keepForm: true }), event.target.type === "search" ? TYPING_PAUSE_MS : 0);
}

panel.addEventListener("input", filter);
panel.addEventListener("submit", filter);
document.addEventListener("click", async (event) => {
  const link = event.target.closest("[data-network-link], [data-network] .pages a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await load(link.search);
  panel.parentElement.scrollIntoView({ block: "start" });
  openRequest(link.hash);
});

if (panel.querySelector("form")) panel.querySelector("[data-apply]").hidden = true;
else load("");
openRequest(location.hash);
