"""Starting a run: one job for each task and trial. The form, the API and the demo all do this."""

import asyncio
from itertools import product
from typing import Annotated

from django.conf import settings
from django.db import transaction
from pydantic import AfterValidator, Field

from evaluation.agents.interface import Coordinates
from evaluation.browser.remote import CDP_SCHEMES
from evaluation.core.errors import InputError
from evaluation.family import Family
from evaluation.network.guard import CONNECT_TIMEOUT_S, RefusedError, locate
from evaluation.running.runner import RunOptions
from leaderboard.database.rows import insert_rows
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.inputs import Input
from leaderboard.jobs.services import queue
from leaderboard.models import Job, Run, Submission
from leaderboard.runs.selectors import describe_harnesses, explain_no_runs, list_harnesses, make_guard
from leaderboard.storage.encryption import seal
from leaderboard.submissions.services.details import Details
from leaderboard.submissions.services.lifecycle import publish_submission
from leaderboard.submissions.services.uploads import Sender, admit

MAX_RUN_ATTEMPTS = 20_000
MAX_OPEN_RUNS = 3  # of one team


def _check_key(key: str) -> str:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("holds a character that no key has")
    return key


class Setup(Input):
    """What a team says of a run."""

    harness: str
    api_base: str = Field(default="", max_length=2000, repr=False)
    api_key: Annotated[str, AfterValidator(_check_key)] = Field(default="", max_length=4000, repr=False)
    cdp_url: str = Field(default="", max_length=4000, repr=False)
    vision: bool = True
    coordinates: Coordinates = "resized"
    template: str = Field(default="", max_length=20_000, repr=False)
    check_references: bool = False


def start_run(sender: Sender, details: Details, setup: Setup) -> Submission:
    version = sender.version
    if reason := explain_no_runs(version):
        raise ConflictError(reason)
    if version.task_count * version.trials > MAX_RUN_ATTEMPTS:
        raise InputError(f"{version} is over the limit of {MAX_RUN_ATTEMPTS:,} attempts a run. Use webbench run")
    is_ceiling = _check_setup(version.suite.family, setup, with_ceilings=sender.team.is_maintainers)
    with transaction.atomic():
        team = admit(sender, details)
        if not team.is_maintainers and team.submissions.filter(state=Submission.State.RUNNING).count() >= MAX_OPEN_RUNS:
            raise QuotaError(f"{team} has {MAX_OPEN_RUNS} runs under way. Wait for one, or cancel it")
        submission = Submission(version=version, team=team, submitted_by=sender.user, state=Submission.State.RUNNING)
        submission.uses_quota, submission.is_ceiling = True, is_ceiling
        details.apply_to(submission)
        submission.save()
        own_runner = version.suite.family.runner is not None
        Run.objects.create(
            submission=submission,
            harness=setup.harness,
            options=setup.model_dump(include={"check_references"} if own_runner else {"vision", "coordinates"}),
            own_browser=bool(setup.cdp_url),
            sealed=seal(setup.model_dump(include={"api_base", "api_key", "cdp_url", "template"})),
        )
        task_pks = list(version.live_tasks.values_list("pk", flat=True))
        job = Job(submission=submission, kind=Job.Kind.RUN)
        insert_rows(job, ("trial", "task_id"), product(range(version.trials), task_pks))
        queue.announce(job)
        if details.publish:
            publish_submission(submission)
    return submission


def _check_setup(family: Family, setup: Setup, *, with_ceilings: bool) -> bool:
    """Gives whether the run is a ceiling."""
    harnesses = describe_harnesses(family, with_ceilings=with_ceilings)
    if not harnesses:
        raise InputError(
            "can only be a candidate that a maintainer has set up, for the maintainers' team", field="harness"
        )
    if setup.harness not in harnesses:
        raise InputError(f"should be one of {', '.join(harnesses)}", field="harness")
    takes_model = family.runner is None or family.runner.takes_model
    for name in (
        *(("template", "check_references") if takes_model else ("api_base",)),
        *(("cdp_url",) if family.runner else ()),
    ):
        if getattr(setup, name):
            raise InputError(f"has no use on {family.title.lower()} tasks", field=name)
    if family.runner:
        if address := family.runner.check(
            RunOptions(
                setup.harness,
                setup.template,
                setup.api_key,
                setup.check_references,
                data_folder=settings.DATA_DIR,
                api_base=setup.api_base,
            )
        ):
            _check_address(address, "template", ("http", "https"))
        if setup.api_base:
            _check_address(setup.api_base, "api_base", ("http", "https"))
        return False
    kind = list_harnesses(with_ceilings=with_ceilings)[setup.harness]
    if kind.needs_model and not setup.api_base:
        raise InputError(f"is needed, since {kind.name} calls a model", field="api_base")
    if setup.api_base:
        _check_address(setup.api_base, "api_base", ("http", "https"))
    if setup.cdp_url:
        _check_address(setup.cdp_url, "cdp_url", CDP_SCHEMES)
    return kind.is_ceiling


def _check_address(url: str, field: str, schemes: tuple[str, ...]) -> None:
    """For a quick answer. What protects the network is the guard on each connection that a worker makes."""
    try:
        asyncio.run(asyncio.wait_for(make_guard().admit(*locate(url, schemes)), CONNECT_TIMEOUT_S))
    except InputError as error:
        raise InputError(str(error), field=field) from None
    except RefusedError as error:
        raise InputError(f"cannot be used: {error}", field=field) from None
    except OSError:
        raise InputError("names a host that was not found", field=field) from None
