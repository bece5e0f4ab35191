// Steps through a replay without reloading. The server renders every step, and the links work without this.

const STEP_MS = 1500;

function attach(player) {
  const slides = [...player.querySelectorAll("[data-slide]")];
  const strip = player.querySelector("[data-strip]");
  const links = [...strip.querySelectorAll("a")];
  const play = player.querySelector("[data-play]");
  const last = slides.length - 1;
  let current = slides.findIndex((slide) => !slide.hidden);
  let timer = null;

  function reveal() {
    const link = links[current];
    strip.scrollLeft = link.offsetLeft - (strip.clientWidth - link.offsetWidth) / 2;
    for (const near of slides.slice(Math.max(0, current - 1), current + 3)) {
      near.querySelector("img")?.setAttribute("loading", "eager");
    }
  }

  function show(index) {
    const focusInSlide = slides[current].contains(document.activeElement);
    const focusInStrip = strip.contains(document.activeElement);
    slides[current].hidden = true;
    links[current].removeAttribute("aria-current");
    current = Math.min(Math.max(index, 0), last);
    slides[current].hidden = false;
    links[current].setAttribute("aria-current", "step");
    if (focusInSlide || focusInStrip) links[current].focus({ preventScroll: true });
    player.querySelector("[data-counter]").textContent = current + 1;
    history.replaceState(null, "", `?step=${current + 1}`);
    reveal();
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  function togglePlay() {
    if (timer) return pause();
    if (current === last) show(0);
    play.textContent = "Pause";
    timer = setInterval(() => {
      show(current + 1);
      if (current === last) pause();
    }, STEP_MS);
  }

  function go(index) {
    pause();
    show(index);
  }

  const modified = (event) => event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;

  player.addEventListener("click", (event) => {
    const link = event.target.closest("[data-move], [data-strip] a");
    if (!link || modified(event)) return;
    event.preventDefault();
    go(link.dataset.move ? current + Number(link.dataset.move) : links.indexOf(link));
  });

  // A check or a request links to its step.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-step]");
    if (!link || modified(event)) return;
    event.preventDefault();
    go(Number(link.dataset.step) - 1);
    player.scrollIntoView({ block: "nearest" });
  });

  document.addEventListener("keydown", (event) => {
    if (modified(event) || event.target.closest("input:not([data-marks]), select, textarea")) return;
    const keys = { ArrowLeft: () => go(current - 1), ArrowRight: () => go(current + 1), k: togglePlay };
    // These two scroll the page, unless the reader is in the player.
    if (player.contains(event.target)) Object.assign(keys, { Home: () => go(0), End: () => go(last) });
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });

  // A recording can have a valid header and a damaged frame.
  for (const image of player.querySelectorAll("[data-slide] img")) {
    const explain = () => {
      const picture = image.closest(".picture");
      picture.classList.add("absent");
      picture.replaceChildren(Object.assign(document.createElement("p"), { textContent: "This screenshot could not be read." }));
    };
    image.addEventListener("error", explain);
    if (image.complete && image.currentSrc && !image.naturalWidth) explain();
  }

  play.addEventListener("click", togglePlay);
  play.hidden = player.querySelector("[data-keys]").hidden = false;
  reveal();
}

document.querySelectorAll("[data-player]").forEach(attach);
