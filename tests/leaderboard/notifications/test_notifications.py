import re
from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from django.test import Client
from django.utils import timezone

from leaderboard.models import Notification
from leaderboard.notifications.services import outbox
from leaderboard.submissions.services import lifecycle
from tests.support.cast import make_staff
from tests.support.forms import soup, text_of
from tests.support.mail import serve_mail

OWNER = "owner@example.org"


@pytest.fixture
def mailbox(settings):
    with serve_mail() as mailbox:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT, settings.CAN_SEND_MAIL = "127.0.0.1", mailbox.port, True
        settings.SITE_URL = "http://board.example"
        yield mailbox


@pytest.fixture
def pending(cast, make_suite, submit):
    make_suite(requires_approval=True)
    return submit("Finder", "P", "F", publish=True)


def told(client):
    return list(Notification.objects.filter(user=client.user).order_by("pk").values_list("text", flat=True))


def test_staff_who_can_approve_are_told_once_and_then_the_team_alone(cast, make_suite, submit):
    curator, reviewer = make_staff("curator", group="curator"), make_staff("reviewer", group="reviewer")
    make_suite(requires_approval=True)
    entry = submit("Finder", "P", "F", publish=True)
    Notification.objects.update(text="Earlier name on shop, by Blue, awaits approval.")
    lifecycle.withdraw_submission(entry)
    lifecycle.publish_submission(entry)
    assert told(curator) == told(cast.staff) == ["Earlier name on shop, by Blue, awaits approval."]
    lifecycle.approve_submission(entry)
    lifecycle.remove_submission(entry, "It saw the answers.")
    expected = ["Finder on shop is approved.", "Finder on shop was removed: It saw the answers."]
    assert told(cast.owner) == told(cast.teammate) == expected
    assert told(cast.rival) == told(reviewer) == []


def test_a_private_upload_tells_nobody(cast, make_suite, submit):
    make_suite()
    submit("Finder", "P", "F")
    assert not Notification.objects.exists()


def test_the_masthead_counts_what_is_unread_until_it_is_opened(cast, pending):
    lifecycle.reject_submission(pending, "<b>No</b> model.")
    assert "1 unread" in soup(cast.owner.get("/")).header.get_text()
    page = cast.owner.get("/inbox/")
    assert "was rejected: <b>No</b> model." in text_of(page)
    assert cast.owner.post(soup(page).select_one(".inbox form")["action"]).url == pending.get_absolute_url()
    assert "unread" not in soup(cast.owner.get("/")).header.get_text()


def test_each_notification_is_mailed_once_to_those_who_want_it(cast, mailbox, pending):
    cast.teammate.post("/inbox/mail/", {"mail": "off"})
    lifecycle.reject_submission(pending, "One.\nBcc: someone@example.org")
    outbox.send_due()
    Notification.objects.exclude(mail_due_at=None).update(mail_due_at=timezone.now())
    outbox.send_due()
    (message,) = mailbox.messages
    assert (message["To"], message["Bcc"]) == (OWNER, None)
    assert f"http://board.example/submissions/{pending.pk}/" in message.get_content()


def test_a_refused_mail_is_shown_as_such_and_tried_again_a_few_times(cast, mailbox, pending):
    mailbox.refuses = "message"
    lifecycle.approve_submission(pending)
    outbox.send_due()
    assert "It could not be mailed yet" in text_of(cast.owner.get("/inbox/"))
    due = Notification.objects.exclude(mail_due_at=None)
    for _ in outbox.PAUSES:
        assert due.update(mail_due_at=timezone.now() - timedelta(seconds=1)) == 2
        outbox.send_due()
    assert not due.exists()
    assert "It could not be mailed." in text_of(cast.owner.get("/inbox/"))


def test_an_address_that_awaits_confirmation_gets_no_mail(cast, mailbox, pending):
    EmailAddress.objects.create(user=cast.owner.user, email=OWNER)
    lifecycle.approve_submission(pending)
    outbox.send_due()
    assert (len(told(cast.owner)), mailbox.read(OWNER)) == (1, [])
    assert "Confirm your email address" in text_of(cast.owner.get("/inbox/"))


def ask_for_reset(email=OWNER):
    return text_of(Client().post("/accounts/password/reset/", {"email": email}, follow=True))


def add_address(cast):
    return text_of(cast.owner.post("/accounts/email/", {"email": "new@example.org", "action_add": ""}, follow=True))


def invite(cast):
    return text_of(cast.owner.post("/teams/blue/invitations/", {"role": "member", "email": "guest@example.org"}))


def test_mail_that_the_server_accepts_is_said_to_be_sent(cast, mailbox):
    assert "a link is on its way" in ask_for_reset()
    assert Client().get(re.search(r"http://\S+", mailbox.read(OWNER)[0])[0]).status_code == 302
    assert "Confirmation email sent" in add_address(cast)
    assert "The invitation is sent" in invite(cast)
    assert [each["To"] for each in mailbox.messages] == [OWNER, "new@example.org", "guest@example.org"]


def test_a_reset_for_an_unknown_address_is_answered_only_by_mail(cast, mailbox):
    assert ask_for_reset("nobody@example.org") == ask_for_reset()
    assert "has no account with that address" in mailbox.read("nobody@example.org")[0]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("address", "refused that address"),
        ("message", "refused the message"),
        ("down", "could not reach"),
        ("none", "no mail server"),
    ],
)
def test_mail_that_was_not_sent_is_never_said_to_be(cast, mailbox, closed_port, settings, fault, cause):
    mailbox.refuses = fault
    settings.CAN_SEND_MAIL = fault != "none"
    settings.EMAIL_PORT = closed_port if fault == "down" else mailbox.port
    pages = [ask_for_reset(), add_address(cast), invite(cast)]
    assert pages[0] == ask_for_reset("nobody@example.org")
    if fault == "none":
        assert "This site sends no mail" in pages.pop(0)
    for page in pages:
        assert re.search(f"No mail was sent[^:]*: [^.]*{cause}", page), page
        assert not re.search("on its way|email sent|is sent", page)
