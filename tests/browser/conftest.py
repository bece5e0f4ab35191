import pytest
from playwright.sync_api import sync_playwright

from evaluation.browser.hosts import DISABLE_FEATURES
from evaluation.browser.install import INSTRUCTION, find_browser


@pytest.fixture(scope="module")
def browser():
    """For one module at a time: Django refuses queries while Playwright's event loop is running."""
    executable = find_browser()
    if executable is None:
        pytest.fail(INSTRUCTION)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=executable, args=[DISABLE_FEATURES])
        yield launched
        launched.close()


@pytest.fixture
def new_page(browser, site):
    """Pages on the site. A script error, a policy violation, a dialog or a request to another host fails the test."""
    faults, contexts = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def new_page(**options):
        context = browser.new_context(base_url=site.url, **options)
        contexts.append(context)
        context.route(lambda url: not url.startswith(site.url), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert faults == []
