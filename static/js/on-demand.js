// Fills a <details> from the page that it links to, when it is first opened. If that fails, the link stays.

import { fetchFragment } from "./fragments.js";

document.addEventListener("toggle", async ({ target: details }) => {
  const link = details.matches("[data-on-demand][open]") && details.querySelector(":scope > div > a:only-child");
  const fragment = link && (await fetchFragment(link.href));
  if (!fragment) return;
  link.replaceWith(fragment);
  details.scrollIntoView({ block: "nearest" });
}, true);
