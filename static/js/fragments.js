// Fetches the part of another page that is marked data-fragment, to show inside this one. Returns null if that fails.

export async function fetchFragment(url) {
  const response = await fetch(url).catch(() => null);
  if (!response?.ok) return null;
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[data-fragment]");
}
