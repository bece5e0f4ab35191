// What is noted of every page, with its text up to a given length.
(longest) => JSON.stringify({
  title: document.title.slice(0, 500),
  text: (document.body?.innerText ?? "").slice(0, longest),
  more_below: scrollY + innerHeight < (document.scrollingElement?.scrollHeight ?? 0) - 2,
  interstitial: !!document.querySelector("#challenge-form, #challenge-running, #px-captcha, iframe[src*='captcha-delivery.com']"),
})
