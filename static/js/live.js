// Keeps a submission's progress fresh, and reloads the page when the work has ended.

const POLL_MS = 1000;
const live = document.querySelector("[data-live]");

async function refresh() {
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (response && response.status < 500) {
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[data-live]");
    if (!fresh) return location.reload();
    if (fresh.innerHTML !== live.innerHTML) live.replaceChildren(...fresh.childNodes);
  }
  setTimeout(refresh, POLL_MS);
}

setTimeout(refresh, POLL_MS);
