"""A new team's and a new maintainer's first mistakes, on a real site with a real mail server."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import journeys
from tests.support.endpoints import ScriptedModel, refusal
from tests.support.installation import Installation, wait_for
from tests.support.mail import serve_mail
from tests.support.results import files_of, write_tasks, write_zip
from tests.support.traps import serve_traps

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

PASSWORD = "a long password"
LONG_NAME = "Supercalifragilistic" * 4


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serve_mail() as mailbox, ScriptedModel().serve() as model, serve_traps() as pages:
        site = Installation(
            tmp_path_factory.mktemp("mistakes"),
            WEBBENCH_EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}",
            WEBBENCH_ALLOWED_ADDRESSES=f"127.0.0.1:{model.port},127.0.0.1:{pages.port}",
        )
        site.mailbox, site.model = mailbox, model
        pages.page("<h1>Lamps</h1>")
        (walks := site.folder / "walks.json").write_bytes(
            journeys.task_file(journeys.rows(1, website=pages.address)).content
        )
        for tasks in (write_tasks(site.folder / "shop.jsonl", 4), walks):
            site.run("suite", "import", tasks)
        with site.serve():
            yield site


def sign_in(page, name, password=PASSWORD):
    page.locator("[name=login]").fill(name)
    page.locator("[name=password]").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: "/login/" not in url)


def sign_up(page, name):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Email").fill(f"{name}@example.org")
    for field in ("password1", "password2"):
        page.locator(f"[name={field}]").fill(PASSWORD)
    press(page, "Sign Up")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def sees(page, text):
    expect(page.locator("body")).to_contain_text(text)


def create_team(page, name):
    page.goto("/teams/")
    page.get_by_label("Team name").fill(name)
    press(page, "Create team")
    sees(page, "API tokens")


@pytest.fixture
def join(new_page):
    def join(name, *teams):
        page = new_page()
        page.goto("/accounts/signup/")
        sign_up(page, name)
        sees(page, "Your teams")
        for team in teams:
            create_team(page, team)
        return page

    return join


@pytest.fixture
def admin(new_page, site):
    page = new_page()
    page.goto("/accounts/login/")
    sign_in(page, "admin", site.admin_password)
    return page


def confirm_address(page, site, address):
    page.goto(re.search(r"http://\S+/confirm-email/\S+", site.mailbox.read(address)[0])[0])
    press(page, "Confirm")
    sees(page, "You have confirmed")


def choose(page, path):
    page.get_by_label("Results").set_input_files(path)


def submit(page, path):
    page.goto("/suites/shop/submit/")
    choose(page, path)
    press(page, "Submit")
    expect(page.locator(".headline")).to_be_visible()


def test_a_team_recovers_from_a_refused_upload_and_is_asked_about_a_partial_one(join, tmp_path):
    page = join("uploader", "First", "Second")
    page.goto("/suites/shop/submit/")
    (tmp_path / "empty").mkdir()
    box, place = (
        page.locator("[data-drop]").bounding_box(),
        {"items": [], "files": [str(tmp_path / "empty")], "dragOperationsMask": 1},
    )
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": place})
    sees(page, "That holds no files")
    (junk := tmp_path / "report.zip").write_bytes(b"%PDF-1.7")
    choose(page, junk)
    expect(page.get_by_label("Results")).to_have_value("")  # so choosing it again is noticed
    page.get_by_label("Team").select_option("second")
    page.get_by_label("Notes").fill("Our first try")
    press(page, "Submit")
    sees(page, "cannot be accepted")

    follow(page, "Back to the form")
    expect(page.get_by_label("Team")).to_have_value("second")
    expect(page.get_by_label("Notes")).to_have_value("Our first try")
    choose(page, write_zip(tmp_path / "part.zip", files_of("P")))
    press(page, "Submit")
    sees(page, "Not submitted yet")
    expect(page.get_by_text("Missing, and scored 0: 3 attempts")).to_be_in_viewport()
    press(page, "Submit these results")
    expect(page.locator(".big")).to_have_text("25.0%")
    follow(page, "Edit details")
    page.get_by_label("Agent").fill("Finder")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Finder")
    page.get_by_role("button", name="Publish", exact=True).dblclick()
    sees(page, "To edit its details, withdraw it first")
    expect(page.locator(".notice.bad")).to_have_count(0)

    page.goto("/teams/second/")
    page.get_by_text("refused submissions (1)").click()
    press(page, "Clear them")
    sees(page, "Cleared 1 submission")


def test_a_session_that_ends_loses_nothing(join, new_page, tmp_path):
    page = join("sleeper", "Sleepers")
    submit(page, write_zip(tmp_path / "Sleeper.zip", files_of("P", "F", "F", "F")))
    entry = page.url
    page.context.clear_cookies(name="sessionid")
    press(page, "Publish")
    sees(page, "You had been signed out")
    sign_in(page, "sleeper")
    assert page.url == entry

    page.goto("/suites/walks/run/")
    page.get_by_label("Agent").fill("Typed at length")
    page.get_by_label("Key").fill("dummy-model-key-93")
    page.context.clear_cookies()
    press(page, "Start the run")
    assert "dummy-model-key" not in page.evaluate("JSON.stringify(sessionStorage)")
    follow(page, "Sign in, and go back")
    sign_in(page, "sleeper")
    expect(page.get_by_label("Agent")).to_have_value("Typed at length")

    page.goto("/suites/shop/submit/")
    choose(page, write_zip(tmp_path / "Waker.zip", files_of("P", "P", "F", "F")))
    page.context.clear_cookies()
    press(page, "Submit")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in in a new tab").click()
    sign_in(opened.value, "sleeper")
    press(page, "Submit")
    expect(page.locator(".big")).to_have_text("50.0%")

    visitor = new_page()
    assert visitor.goto(entry).status == 404
    visitor.locator("main").get_by_role("link", name="Sign in").click()
    sign_in(visitor, "sleeper")
    expect(visitor.locator("h1")).to_have_text("Sleeper")


def test_a_run_is_tested_first_keeps_its_form_and_tells_its_team(join, site):
    page, wrong_key = join("runner", "Runners"), refusal("Incorrect API key", 401)
    confirm_address(page, site, "runner@example.org")
    page.goto("/suites/walks/run/")
    page.get_by_label("Agent").fill("Walker")
    page.get_by_label("Harness").select_option("ui-tars")
    page.get_by_label("Model endpoint").fill(site.model.base)
    site.model.replies = [wrong_key, "OK", wrong_key]  # the second test passes, and then the key is revoked
    press(page, "Start the run")
    sees(page, "failed a test call. The model's endpoint answered HTTP 401")
    press(page, "Start the run")
    sees(page, f"The endpoint was {site.model.base}")
    follow(page, "Back to the form")
    expect(page.get_by_label("Model endpoint")).to_have_value(site.model.base)
    expect(page.get_by_label("Harness")).to_have_value("ui-tars")
    press(page, "Start the run")
    expect(page.locator(".headline")).to_be_visible()
    expect(page.locator("header.title")).to_contain_text("scripted")
    follow(page, "Inbox 2 unread")
    sees(page, "The run of Walker on walks has ended. It scored 0.0%")
    wait_for(
        lambda: any(
            f"{site.url}/submissions/" in each and "has ended" in each
            for each in site.mailbox.read("runner@example.org")
        )
    )


def test_invitations_do_what_they_say_and_a_refused_mail_is_admitted(join, new_page, site):
    owner = join("inviter", "Hosts")

    def invite(role, email=""):
        owner.goto("/teams/hosts/")
        owner.get_by_label("Email").fill(email)
        owner.get_by_label("Role").select_option(role)
        press(owner, "Invite")
        return owner.locator(".secret").text_content()

    guest, link = new_page(), invite("member", "guest@example.org")
    assert link in site.mailbox.read("guest@example.org")[0]
    guest.goto(link)
    follow(guest, "Sign up and join")
    sees(guest, "Signing up accepts the invitation to join Hosts as member")
    sign_up(guest, "guest")
    sees(guest, "API tokens")
    site.mailbox.refuses = "address"
    link = invite("owner", "guest@example.org")
    site.mailbox.refuses = ""
    sees(owner, "No mail was sent: the mail server refused that address")
    guest.goto(link)
    press(guest, "Accept as guest")
    sees(guest, "You are in Hosts, as owner")

    guest.goto(invite("member"))
    follow(owner, "Back to the team")
    follow(owner, "Revoke")
    press(owner, "Revoke")
    sees(owner, "API tokens")
    press(guest, "Accept as guest")
    sees(guest, "It was revoked")
    follow(owner, "Close the team")
    press(owner, "Close the team")
    sees(owner, "Hosts is closed")


def test_a_contest_is_a_conversation_and_a_long_name_fits_a_phone(join, admin, site, tmp_path):
    page = join("objector", "Objectors")
    confirm_address(page, site, "objector@example.org")
    submit(page, write_zip(tmp_path / "Objector.zip", files_of("L", "P", "P", "P")))
    entry = page.url
    press(page, "Publish")
    page.locator("a.cell.failed").first.click()
    page.get_by_text("Contest this verdict").click()
    page.get_by_label("Reason").fill("It is on the last screen.")
    press(page, "Send for review")
    sees(page, "A maintainer will review")

    admin.goto("/suites/shop/review/?queue=disputed", wait_until="networkidle")
    admin.keyboard.press("ArrowRight")
    expect(admin).to_have_url(re.compile("queue=disputed.*step=2"))
    admin.keyboard.press("p")
    sees(admin, "It is on the last screen.")
    admin.wait_for_load_state()
    admin.keyboard.press("z")
    sees(admin, "is undone")
    admin.wait_for_load_state()
    admin.keyboard.press("f")
    admin.get_by_label("Reply").fill("That is another item.")
    press(admin, "Keep the verdict")
    sees(admin, "The contest is decided")
    wait_for(lambda: any("decided your contest" in each for each in site.mailbox.read("objector@example.org")))
    page.goto(entry)
    follow(page, "1 contested verdict")
    sees(page, "verdict kept")
    sees(page, "That is another item.")

    page.goto("/teams/objectors/")
    page.get_by_label("Team name").fill("Maintainers")
    press(page, "Rename")
    sees(page, "There is already a team called")
    expect(page.get_by_label("Team name")).to_have_value("Maintainers")
    page.get_by_label("Team name").fill(LONG_NAME)
    press(page, "Rename")
    sees(page, "The team is now called")
    page.set_viewport_size({"width": 360, "height": 740})
    team = [f"/teams/objectors/{rest}" for rest in ("", "close/")]
    suite = [f"/suites/shop/{rest}" for rest in ("", "submit/", "matrix/", "charts/")]
    for path in (
        "/",
        "/teams/",
        "/inbox/",
        "/contests/",
        "/suites/walks/run/",
        "/agents/objectors/",
        entry,
        *team,
        *suite,
    ):
        assert page.goto(path).ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_maintainer_types_a_suite_tries_its_rules_and_publishes_it(admin):
    admin.goto("/admin/leaderboard/suite/add/")
    admin.get_by_label("Name").press_sequentially("Typed")
    admin.get_by_label("Family").select_option("navigation")
    press(admin, "Save")
    admin.get_by_text("The columns that a file may have").click()
    expect(admin.get_by_text("reference_answer")).to_be_visible()
    follow(admin, "Type the tasks instead")
    admin.get_by_label("Id:", exact=True).fill("count")
    admin.get_by_label("Instruction").fill("How many lamps are there?")
    admin.get_by_label("Start URL").fill("htp:/shop example")
    rules = admin.locator("[data-rule]")
    rules.first.get_by_label("What to check").select_option("url")
    rules.first.get_by_label("Value").fill("/lamps")
    press(admin, "Add another rule")
    rules.last.get_by_label("What to check").select_option("answer number")
    expect(rules.last.get_by_label("Parameters")).to_be_hidden()
    rules.last.get_by_label("Value").fill("12")
    press(admin, "Save")
    expect(admin.locator(".field-start_url")).to_contain_text("should be a whole address")

    admin.get_by_label("Start URL").fill("shop.example")
    admin.locator("[name=tried_answer]").fill("There are twelve.")
    admin.get_by_label("Last URL").fill("https://other.example/lamps")
    press(admin, "Try them")
    expect(admin.locator("[data-checks] th")).to_have_text(["Fails", "Holds"])
    press(admin, "Save")
    follow(admin, "Review and publish")
    sees(admin, "check the task's rules")
    press(admin, "Publish version 1")
    sees(admin, "Typed v1 is published")
