"""Holds the providers, each of which is one way to fetch a URL."""

PROVIDERS = {
    "http": "One plain request, and the body as it came",
    "extract": "One plain request, and its main text as Markdown",
    "browser": "The page as Chromium shows it once it has settled",
    "service": "Your own fetch service, called through a request template",
}
