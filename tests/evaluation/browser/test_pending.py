"""Which work is an action's, and which is a poll, on a clock that the test moves."""

import pytest

from evaluation.browser.pending import PendingWork


class Page:
    def __init__(self):
        self.now = 0.0
        self.pending = PendingWork(lambda: self.now)

    def act(self):
        self.pending.begin_step()
        self.pending.note_acted()
        self.now += 0.1

    def repeat(self, count, gap_s, name=lambda _number: "same"):
        """Run work again and again, and return whether each run was awaited."""
        awaited = []
        for number in range(count):
            awaited.append(self.pending.begin("key", "page", name(number), "kind"))
            self.now += gap_s
            self.pending.end("key")
        return awaited


@pytest.fixture
def page():
    return Page()


def test_what_a_page_repeats_by_itself_is_soon_a_poll_and_stays_one(page):
    assert page.repeat(4, 0.4) == [True, True, False, False]
    page.act()
    assert page.repeat(2, 0.4) == [False, False]


def test_what_an_action_repeats_is_followed_for_three_seconds(page):
    page.act()
    assert page.repeat(6, 0.7) == [True] * 5 + [False]


def test_each_action_may_repeat_the_same_work(page):
    for _ in range(3):
        page.act()
        assert page.repeat(4, 0.5) == [True] * 4
        page.pending.note_settled(gave_up=False)


def test_an_action_that_does_what_a_poll_does_is_awaited(page):
    page.repeat(4, 0.4)
    page.pending.begin_step()
    assert page.repeat(1, 0.1) == [True]


def test_a_poll_that_has_stopped_is_forgotten(page):
    page.repeat(4, 0.4)
    page.now += 4
    page.act()
    assert page.repeat(1, 0.1) == [True]


def test_a_poll_that_varies_is_learned_when_the_wait_runs_out(page):
    assert all(page.repeat(10, 0.5, name=str))
    page.pending.note_settled(gave_up=True)
    page.act()
    assert page.repeat(2, 0.5, name=float) == [False, False]


@pytest.mark.parametrize(("has_loaded", "is_busy"), [(False, True), (True, False)])
def test_a_clock_is_awaited_only_if_the_action_started_it_in_the_same_page(page, has_loaded, is_busy):
    page.act()
    if has_loaded:
        page.pending.note_loaded()
    page.pending.begin("key", "page", "clock", "kind", delay_s=1, repeats=True)
    assert page.pending.is_busy == is_busy
    page.now += 3.1
    assert not page.pending.is_busy
