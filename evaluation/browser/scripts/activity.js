// Runs before a page's own scripts, and tells whether the page is still reacting to an action.
(() => {
  const key = Symbol.for("webbench.activity");
  if (window[key]) return;
  const LONGEST_TIMER_MS = 2000; // This covers a debounce or a short delay. Longer timers hide toasts and end sessions.
  const LONGEST_ANIMATION_MS = 1000;
  const LONGEST_DELIVERY_MS = 1000;
  const FIRINGS_OF_A_POLL = 3;
  const { setTimeout: set, clearTimeout: clear, requestAnimationFrame: nextFrame } = window;
  const timers = new Map();
  const firings = new Map();
  const polls = new Set();
  let lastInput = -Infinity;

  window.setTimeout = function setTimeout(callback, delay, ...rest) {
    if (typeof callback !== "function" || delay > LONGEST_TIMER_MS) return set(callback, delay, ...rest);
    const name = `${delay} ${Function.prototype.toString.call(callback).slice(0, 200)}`;
    const id = set(() => {
      timers.delete(id);
      firings.set(name, (firings.get(name) ?? 0) + 1);
      if (firings.get(name) >= FIRINGS_OF_A_POLL) polls.add(name);
      callback.apply(window, rest);
    }, delay);
    timers.set(id, { name, at: performance.now() });
    return id;
  };
  window.clearTimeout = function clearTimeout(id) {
    timers.delete(id);
    return clear(id);
  };
  for (const type of ["pointerdown", "keydown", "wheel"]) {
    addEventListener(type, () => (firings.clear(), (lastInput = performance.now())), { capture: true, passive: true });
  }

  const frame = () => new Promise((resolve) => (nextFrame(resolve), set(resolve, 100)));

  window[key] = async (sinceMs) => {
    // This call takes time to arrive, which on a busy machine would put the start after the action's own timers.
    const stated = performance.now() - sinceMs;
    const began = stated - lastInput < LONGEST_DELIVERY_MS ? Math.min(stated, lastInput) : stated;
    let changed = false;
    const note = () => (changed = true);
    await frame();
    const observer = new MutationObserver(note);
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    addEventListener("scroll", note, true);
    await frame();
    observer.disconnect();
    removeEventListener("scroll", note, true);
    const waiting = [...timers.values()].some(({ name, at }) => at >= began && !polls.has(name));
    const moving = document.getAnimations().some(
      (animation) => animation.playState === "running" && animation.effect?.getComputedTiming().endTime <= LONGEST_ANIMATION_MS,
    );
    const refresh = document.querySelector("meta[http-equiv=refresh i][content*=url i]");
    const leaving = refresh && parseFloat(refresh.content) * 1000 <= LONGEST_TIMER_MS && began <= 0;
    return waiting || leaving || document.readyState === "loading" ? "waiting" : changed || moving ? "moving" : "quiet";
  };
})();
