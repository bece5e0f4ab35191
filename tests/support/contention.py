"""Writes at the same time. These functions run inside a real installation, by way of `Installation.manage`."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection, transaction
from django.test import Client

from leaderboard.database.locks import lock_suite
from leaderboard.models import Attempt, Suite
from leaderboard.reviews import services as review_services
from tests.support.families import make_adder
from tests.support.installation import wait_for


def prepare(folder):
    add = make_adder(Path(folder))
    for slug in ("one", "two"):
        add("A", "P", "F", suite=slug)
    User.objects.create_superuser("staff", password="a long password")


def override(slug, hold=lambda: None):
    """`hold` is called while its transaction is open."""
    with closing(connection), transaction.atomic():
        attempt = Attempt.objects.filter(submission__version__suite__slug=slug).earliest("pk")
        review_services.override_verdict(attempt, False, f"Looked at {time.time()}", User.objects.get(username="staff"))
        hold()


@contextmanager
def keeping_open(pool, slug):
    is_open, is_over = threading.Event(), threading.Event()
    held = pool.submit(override, slug, lambda: (is_open.set(), is_over.wait()))
    try:
        assert is_open.wait(30), held.exception(0)
        yield
    finally:
        is_over.set()


def write_beside_an_open_write(folder):
    """Raises if sign-in or another suite waits for a write to a suite, or if that suite does not."""

    def sign_in():
        form = {"username": "staff", "password": "a long password"}
        assert Client(headers={"host": "localhost"}).post("/admin/login/", form).status_code == 302

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
            return cursor.fetchone()

    add = make_adder(Path(folder) / "more")
    with ThreadPoolExecutor(4) as pool:
        with keeping_open(pool, "one"):
            for write in (sign_in, lambda: override("two"), lambda: add("B", "P", "P", suite="two")):
                pool.submit(write).result(30)
            same = pool.submit(override, "one")
            wait_for(is_waiting, 30)
        same.result(30)


def time_writers(slugs, rounds=10, hold_s=0.2):
    """A writer for each slug, all at once. Each keeps its transactions open, so that waiting outweighs the CPU."""

    def write(slug):
        for _ in range(rounds):
            override(slug, lambda: time.sleep(hold_s))

    began = time.perf_counter()
    with ThreadPoolExecutor(len(slugs)) as pool:
        list(pool.map(write, slugs))
    return time.perf_counter() - began


def probe_until(stop_path):
    """Stores a session, as sign-in does, and writes to every suite, again and again. Gives each write's seconds."""

    def touch(suite_id):
        with transaction.atomic():
            lock_suite(suite_id)
            Suite.objects.filter(pk=suite_id).update(daily_quota=len(seconds))

    seconds = []
    while not Path(stop_path).exists():
        for suite_id in (None, *Suite.objects.values_list("pk", flat=True)):
            began = time.perf_counter()
            touch(suite_id) if suite_id else SessionStore().create()
            seconds.append(time.perf_counter() - began)
            time.sleep(0.03)
    return seconds
