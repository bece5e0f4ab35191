// Watches a page for some frames from a world that it cannot reach, and tells whether it is still loading or changing.
async (frames) => {
  const LONGEST_REFRESH_S = 2;
  const LONGEST_FRAME_MS = 100; // A tab in the background draws none.
  const within = (wait) => new Promise((resolve) => (wait(resolve), setTimeout(resolve, LONGEST_FRAME_MS)));

  let changed = false;
  const note = () => (changed = true);
  const observer = new MutationObserver(note), listening = new AbortController();
  function watch(root) {
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    root.addEventListener("scroll", note, { capture: true, signal: listening.signal });
    for (const { shadowRoot } of root.querySelectorAll("*")) if (shadowRoot) watch(shadowRoot);
  }
  let frame = within(requestAnimationFrame);
  watch(document);
  while ((await frame, --frames > 0)) frame = within(requestAnimationFrame);
  // This runs after every task that the page has queued, such as a framework's rendering.
  const isIdle = await within((resolve) => scheduler.postTask(() => resolve(true), { priority: "background" }));
  observer.disconnect();
  listening.abort();

  const refresh = document.querySelector("meta[http-equiv=refresh i][content*=url i]");
  const isLeaving = refresh && parseFloat(refresh.content) <= LONGEST_REFRESH_S && performance.now() < (LONGEST_REFRESH_S + 3) * 1000;
  return isLeaving || document.readyState === "loading" ? "waiting" : changed || !isIdle ? "moving" : "quiet";
}
