import pytest
from playwright.sync_api import expect

from tests.support.installation import Installation
from tests.support.results import files_of, task_row, write_folder, write_tasks, write_zip

PASSWORD = "a long password"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("people"))
    site.run("suite", "import", write_tasks(site.folder / "shop.jsonl", 4), "--trials", 2)
    with site.serve():
        yield site


def open_admin(new_page, site):
    page = new_page()
    page.goto("/admin/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(site.admin_password)
    page.get_by_role("button", name="Log in").click()
    return page


def drop(page, path):
    """A real drag from outside the browser, which is the only way that a page receives a folder."""
    box, session = page.locator("[data-drop]").bounding_box(), page.context.new_cdp_session(page)
    place = {
        "x": box["x"] + 20,
        "y": box["y"] + 20,
        "data": {"items": [], "files": [str(path)], "dragOperationsMask": 1},
    }
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, **place})


def test_team_signs_up_uploads_watches_publishes_and_is_on_the_board(new_page, site, tmp_path):
    page = new_page()
    page.goto("/suites/shop/")
    page.get_by_role("link", name="Submit results").click()
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Username").fill("newcomer")
    for name in ("password1", "password2"):
        page.locator(f"[name={name}]").fill(PASSWORD)
    page.get_by_role("button", name="Sign Up").click()
    page.get_by_label("Team name").fill("Green")
    page.get_by_role("button", name="Create team").click()

    files = {f"{'深い folder ' * 12}/{name}": content for name, content in files_of("PP", "PP", "PL", "P-").items()}
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose a file").click()
    chooser.value.set_files(write_zip(tmp_path / "Finder.zip", files))
    page.get_by_label("Price in").fill("1")
    page.get_by_role("button", name="Check only").click()
    expect(page.get_by_role("alert")).to_contain_text("Give both token prices")
    page.get_by_label("Price out").fill("2")
    page.get_by_role("button", name="Check only").click()
    expect(page.get_by_text("These results can be read")).to_be_visible()
    expect(page.locator(".findings")).to_contain_text("Town News--3 trial 1")

    page.get_by_role("link", name="Back to the form").click()
    page.wait_for_load_state()
    drop(page, write_folder(tmp_path / "Finder", files))
    expect(page.locator("[data-chosen]")).to_contain_text("Finder (14 files")
    with site.pause_worker():  # so that the page is seen before the work is done
        page.get_by_role("button", name="Submit").click()
        expect(page.get_by_text("Number 1 in the queue")).to_be_visible()
    page.get_by_role("button", name="Submit these results").click()  # it asks first, since an attempt is missing
    expect(page.locator(".big")).to_have_text("75.0%")
    page.get_by_role("button", name="Publish", exact=True).click()
    page.get_by_role("link", name="the board").click()
    row = page.locator(".board tbody tr", has_text="Finder")
    for text in ("Green", "75.0%", "awaiting approval"):
        expect(row).to_contain_text(text)

    admin = open_admin(new_page, site)
    admin.get_by_role("link", name="1 awaiting approval").click()
    admin.get_by_role("link", name="Finder").click()
    admin.get_by_role("button", name="Approve").click()
    page.reload()
    expect(row.locator(".rank")).to_have_text("1")

    row.get_by_role("link", name="Finder").click()
    page.get_by_role("link", name="Withdraw").click()
    expect(page.get_by_text("Its row on shop v1, the current board")).to_be_visible()
    page.get_by_role("button", name="Withdraw the submission").click()
    expect(page.get_by_text("Withdrawn.")).to_be_visible()
    page.goto("/suites/shop/submit/")
    drop(page, tmp_path / "Finder")
    expect(page.locator("[data-chosen]")).to_contain_text("Finder (14 files")
    page.get_by_label("Model").fill("m-2")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("a maintainer must approve it again")).to_be_visible()
    page.get_by_role("link", name="Review the new details").click()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("header.title")).to_contain_text("m-2")

    page.set_viewport_size({"width": 360, "height": 740})
    for path in (
        "/teams/",
        "/teams/green/",
        "/suites/shop/submit/",
        "/suites/shop/changes/",
        "/submissions/1/",
        "/accounts/email/",
    ):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


@pytest.mark.slow
def test_a_table_of_verdicts_is_sent_with_a_folder_and_a_lone_table_is_results(new_page, site, tmp_path):
    rows = "".join(f"{task_row(number)['id']},{trial},{number == 0},yes\n" for number in range(4) for trial in (0, 1))
    (table := tmp_path / "Sheet.csv").write_text(f"task_id,trial,Anna,Bert\n{rows}")
    page = open_admin(new_page, site)
    for results, verdicts, heading, score in (
        (write_folder(tmp_path / "Unjudged", files_of(*["NN"] * 4)), [table], "Anna", "25.0%"),
        (table, [], "Bert", "100.0%"),
    ):
        page.goto("/suites/shop/submit/")
        drop(page, results)
        expect(page.get_by_label("Agent")).to_have_value(results.stem)
        page.get_by_text("Verdicts in a separate file").click()
        page.get_by_label("Verdicts").set_input_files(verdicts)
        page.get_by_label("Columns").fill(f"verdict={heading}\n")
        page.get_by_role("button", name="Submit").click()
        expect(page.locator(".headline .big")).to_have_text(score)


def test_maintainer_imports_webvoyager_retires_edits_and_publishes(new_page, site, real_data):
    page = open_admin(new_page, site)
    page.goto("/admin/leaderboard/suite/add/")
    page.get_by_label("Name").press_sequentially("WebVoyager")
    page.get_by_label("Family").select_option("operator")
    page.get_by_role("button", name="Save", exact=True).click()

    def import_file(name, holds, summary):
        page.get_by_label("File:").set_input_files(real_data / name)
        page.get_by_label(holds).check()
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_role("heading", name=f"Preview: {summary}")).to_be_visible()
        page.get_by_role("button", name="Import into the draft").click()

    import_file("webvoyager.jsonl", "exactly this file", "643 added")
    page.get_by_role("link", name="Import a file").click()
    import_file("webvoyager_excluded.jsonl", "An exclusion list", "51 retired")

    page.get_by_role("button", name="Edit tasks").click()
    page.locator("#searchbar").fill("lasagna zucchini")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="webvoyager--Allrecipes--1", exact=True).click()
    page.get_by_label("Instruction").fill("Find a lasagna with courgette.")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("link", name="Review and publish").click()
    expect(page.get_by_text("Warning: dates now past")).to_be_visible()
    page.get_by_role("button", name="Publish version 1").click()

    page.get_by_role("link", name="Open the board").click()
    expect(page.locator(".title")).to_contain_text("592 tasks")
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("link", name="Find a lasagna with courgette.")).to_be_visible()
