// The network panel: loaded after the player, and filtered in place. Its links and form work without this.

import { fetchFragment } from "./fragments.js";

const TYPING_PAUSE_MS = 250;
const panel = document.querySelector("[data-network]");
const address = panel.dataset.network;
let latest = 0;
let timer;

async function load(query, { keepForm = false } = {}) {
  const turn = ++latest;
  const fragment = await fetchFragment(`${address}${query}`);
  if (!fragment || turn !== latest) return;
  if (keepForm) panel.querySelector("[data-requests]").replaceWith(fragment.querySelector("[data-requests]"));
  else panel.replaceChildren(fragment);
  panel.querySelector("[data-apply]").hidden = true;
  if (location.pathname === address) history.replaceState(null, "", `${address}${query}`);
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
  if (link.hash) panel.querySelector(link.hash)?.setAttribute("open", "");
});

if (panel.querySelector("form")) panel.querySelector("[data-apply]").hidden = true;
else load("");
