// Runs before the scripts of a page, frame or worker, and reports what the browser does not: timers, database
// transactions, streamed uploads and a page's charset. It keeps the built-ins that it needs, since a page may replace
// them, and it leaves no name behind. Each report is a line of tab-separated fields. It returns whether it has run.
(() => {
  "use strict";
  const deliver = globalThis.webbenchActivity;
  if (!deliver || !globalThis.queueMicrotask) return false;
  delete globalThis.webbenchActivity;

  const LONGEST_DELAY_MS = 2000; // This covers a debounce or a short delay. Longer timers hide toasts and end sessions.
  const PAUSE_MS = 250; // A timer that is set again within this time continues a run...
  const LONGEST_RUN_MS = 3500; // ...which is no longer reported after this long, or this many times.
  const LONGEST_RUN = 500;
  const LONGEST_UPLOAD = 1 << 20;

  const { apply } = Reflect, { create } = Object, { Error, Proxy, ReadableStream, URL } = globalThis;
  const method = (original) => (self, ...given) => apply(original, self, given);
  const sourceOf = method(Function.prototype.toString), slice = method(String.prototype.slice);
  const charCodeAt = method(String.prototype.charCodeAt), listen = method(EventTarget.prototype.addEventListener);
  const now = performance.now.bind(performance), soon = queueMicrotask.bind(globalThis);

  let lines = "";
  function report(line) {
    if (!lines) soon(() => (deliver(lines), (lines = "")));
    lines += `${line}\n`;
  }

  // A proxy keeps the name, length and native look of what it wraps.
  function wrap(owner, name, call) {
    if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { __proto__: null, apply: call });
  }

  function hash(text) {
    let sum = 0;
    for (let place = 0; place < text.length; place++) sum = (sum * 31 + charCodeAt(text, place)) | 0;
    return sum;
  }

  // A promise's `resolve` and a bound function have no source, so they are told apart by where they were scheduled.
  function nameOf(callback) {
    const source = sourceOf(callback);
    if (slice(source, -17) !== "{ [native code] }" || Error.prepareStackTrace) return hash(slice(source, 0, 200));
    return hash(`${new Error().stack}`);
  }

  const open = create(null);
  let runs = create(null), runCount = 0, serial = 0;

  function begin(key, name, delay, repeats) {
    if (++runCount > 10 * LONGEST_RUN) (runs = create(null)), (runCount = 0);
    const moment = now(), id = `${name} ${delay}`;
    if (!runs[id] || moment - runs[id].last > PAUSE_MS) runs[id] = { first: moment, count: 0 };
    else runCount--;
    const run = runs[id];
    run.last = moment;
    if (++run.count > LONGEST_RUN || moment - run.first > LONGEST_RUN_MS) return;
    open[key] = true;
    report(`begin\t${key}\t${name}\t${delay}\t${+repeats}`);
  }

  function end(key) {
    if (open[key]) (delete open[key], report(`end\t${key}`));
  }

  function follow(pool, set, clear, repeats = false) {
    wrap(globalThis, set, (original, self, given) => {
      const callback = given[0], stated = pool === "timer" && typeof given[1] !== "object" && typeof given[1] !== "bigint" ? +given[1] : 0;
      const delay = stated > 0 ? stated | 0 : 0;
      if (typeof callback !== "function" || !(delay <= LONGEST_DELAY_MS)) return apply(original, self, given);
      if (!repeats) {
        given[0] = function (...passed) {
          try {
            return apply(callback, this, passed);
          } finally {
            end(pool + id);
          }
        };
      }
      const id = apply(original, self, given);
      begin(pool + id, nameOf(callback), delay, repeats);
      return id;
    });
    wrap(globalThis, clear, (original, self, given) => {
      if (typeof given[0] === "number" || typeof given[0] === "string") end(pool + given[0]);
      return apply(original, self, given);
    });
  }
  follow("timer", "setTimeout", "clearTimeout");
  follow("timer", "setInterval", "clearInterval", true);
  follow("frame", "requestAnimationFrame", "cancelAnimationFrame");
  follow("idle", "requestIdleCallback", "cancelIdleCallback");

  wrap(globalThis.Scheduler?.prototype, "postTask", (original, self, given) => {
    const callback = given[0], delay = given[1]?.delay, key = `task${serial++}`;
    if (typeof callback === "function" && typeof delay === "number" && delay > 0 && delay <= LONGEST_DELAY_MS) {
      begin(key, nameOf(callback), delay | 0, false);
      given[0] = () => (end(key), callback());
    }
    return apply(original, self, given);
  });

  function followUntil(owner, name, first, second) {
    wrap(owner, name, (original, self, given) => {
      const source = apply(original, self, given), key = `store${serial++}`;
      begin(key, name, 0, false);
      listen(source, first, () => end(key));
      listen(source, second, () => end(key));
      return source;
    });
  }
  followUntil(globalThis.IDBFactory?.prototype, "open", "success", "error");
  followUntil(globalThis.IDBDatabase?.prototype, "transaction", "complete", "abort");

  const then = method(Promise.prototype.then);
  for (const name of ["deriveBits", "deriveKey", "generateKey", "encrypt", "decrypt", "digest"]) {
    wrap(globalThis.SubtleCrypto?.prototype, name, (original, self, given) => {
      const key = `crypto${serial++}`;
      begin(key, name, 0, false);
      return then(apply(original, self, given), (value) => (end(key), value), (error) => { end(key); throw error; });
    });
  }

  // The browser's own record of a request lacks a body that is a stream, so a copy is read here.
  const { getOwnPropertyDescriptor } = Object, { isPrototypeOf } = Object.prototype;
  async function copyUpload(url, stream) {
    const reader = stream.getReader();
    let hex = "";
    for (let read; hex.length < 2 * LONGEST_UPLOAD && !(read = await reader.read()).done; ) {
      for (let place = 0; place < read.value.length && place < LONGEST_UPLOAD; place++) hex += (256 + read.value[place]).toString(16).slice(1);
    }
    report(`upload\t${url}\t${hex}`);
    await reader.cancel();
  }
  wrap(globalThis, "fetch", (original, self, given) => {
    const options = given[1], body = options && typeof options === "object" && getOwnPropertyDescriptor(options, "body")?.value;
    if (apply(isPrototypeOf, ReadableStream.prototype, [body]) && !body.locked) {
      const url = URL.parse(given[0]?.url ?? given[0], globalThis.document?.baseURI ?? location.href), branches = body.tee();
      given[1] = { __proto__: options, body: branches[0] };
      copyUpload(url, branches[1]).catch(() => {});
    }
    return apply(original, self, given);
  });

  if (!globalThis.document || slice(document.URL, 0, 4) !== "http") return true;
  const select = method(Document.prototype.querySelector);
  function describePage() {
    const hasWayOn = select(document, `a[href]:not([href*=":"], [href^="#"], [href^="//"]), a[href^="${location.origin}/"], form`);
    report(`page\t${document.URL}\t${document.characterSet}\t${+!!hasWayOn}`);
  }
  listen(document, "readystatechange", describePage);

  const attribute = method(Element.prototype.getAttribute), exec = method(RegExp.prototype.exec);
  listen(globalThis, "formdata", ({ target: form }) => {
    const charset = exec(/[\w.:-]+/, attribute(form, "accept-charset") ?? "");
    if (charset) report(`form\t${URL.parse(attribute(form, "action") || document.URL, document.baseURI)}\t${charset[0]}`);
  }, true);
  return true;
})();
