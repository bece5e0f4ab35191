"""How many attempts all workers together may make at one host."""

import hashlib

from django.conf import settings
from django.db import IntegrityError

from evaluation.core.traffic import split_url
from leaderboard.models import Job
from leaderboard.services.leases import HandBackError, Lease


def take_turn(lease: Lease, url: str) -> None:
    """A host has a few numbered slots, and a constraint gives each to one running job. It ends with the lease."""
    host = hashlib.sha256((split_url(url).hostname or "").encode()).hexdigest()[:32]
    for number in range(settings.HOST_LIMIT):
        try:
            with lease.holding():
                Job.objects.filter(pk=lease.job.pk).update(slot=f"{host}-{number}")
        except IntegrityError:
            continue
        return
    raise HandBackError
