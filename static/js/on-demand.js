// Fills a <details> from the page that it links to, when it is first opened. If that fails, the link stays.

for (const details of document.querySelectorAll("[data-on-demand]")) {
  const link = details.querySelector("a");
  details.addEventListener("toggle", async () => {
    if (!details.open || !link.isConnected) return;
    const response = await fetch(link.href).catch(() => null);
    if (!response?.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    link.replaceWith(page.querySelector("[data-fragment]"));
    details.scrollIntoView({ block: "nearest" });
  });
}
