"""Starts a run, with one job for each task and trial. The form, the API and the demo all use this."""

import asyncio
from collections.abc import Mapping
from itertools import product
from typing import Any

from django.db import transaction

from evaluation.core.errors import InputError, name_some
from evaluation.network.guard import CONNECT_TIMEOUT_S, RefusedError, locate
from evaluation.running.options import RunOptions
from evaluation.running.runner import Options, Runner, Site
from evaluation.running.web_options import WebOptions
from leaderboard.database.rows import insert_rows
from leaderboard.errors import ConflictError, QuotaError
from leaderboard.jobs.services import queue
from leaderboard.models import Audience, Job, Run, Submission
from leaderboard.runs.selectors import describe_site, explain_no_runs, fit_model_name, make_guard
from leaderboard.storage.encryption import seal
from leaderboard.submissions.services.details import Details
from leaderboard.submissions.services.lifecycle import publish_submission
from leaderboard.submissions.services.uploads import Sender, admit

MAX_RUN_ATTEMPTS = 20_000
MAX_OPEN_RUNS = 3  # of one team


# Ignoring one of these would mislead a team, so a runner that does not declare it refuses it.
_SEALED_NAMES = ("api_base", "api_key", "cdp_url", "template")
_NEVER_IGNORED = (
    *_SEALED_NAMES,
    "check_references",
    "storage_state",
    "proxy",
    "locale",
    "timezone",
    "ignore_https_errors",
)
_UNSET = (None, "", False, "false", "False", "0")


def start_run(sender: Sender, details: Details, given: Mapping[str, Any], *, test_first: bool = False) -> Submission:
    """Queue a run. `given` holds the harness and the options of the suite's runner, as the team sent them.

    With `test_first`, its URLs and its model must answer now.
    """
    version = sender.version
    if reason := explain_no_runs(version):
        raise ConflictError(reason)
    if version.task_count * version.trials > MAX_RUN_ATTEMPTS:
        raise InputError(f"{version} is over the limit of {MAX_RUN_ATTEMPTS:,} attempts a run. Use webbench run")
    family = version.suite.family
    assert family.runner
    site = describe_site(is_maintainer=sender.team.is_maintainers)
    options = _read_options(family.runner, family.title, given, site)
    is_in_teams_hands = _check_access(sender, options)
    is_oracle = family.runner.is_oracle(options, site)
    if test_first and any(options.list_urls()):
        from evaluation.running.preflight import try_options  # the site itself loads no model client until now

        model = asyncio.run(try_options(options, details.model, make_guard()))
        details = details.model_copy(update={"model": fit_model_name(model)})
    with transaction.atomic():
        team = admit(sender, details)
        if not team.is_maintainers and team.submissions.filter(state=Submission.State.RUNNING).count() >= MAX_OPEN_RUNS:
            raise QuotaError(f"{team} has {MAX_OPEN_RUNS} runs under way. Wait for one, or cancel it")
        submission = Submission(version=version, team=team, submitted_by=sender.user, state=Submission.State.RUNNING)
        submission.uses_quota = True
        submission.is_ceiling = is_oracle
        details.apply_to(submission)
        submission.save()
        # A run keeps the keys that it has always been stored with, even those that its runner does not declare.
        Run.objects.create(
            submission=submission,
            harness=options.harness,
            options=options.dump(sealed=False) or {"check_references": False},
            own_browser=bool(options.own_browser_url) or is_in_teams_hands,
            sealed=seal(dict.fromkeys(_SEALED_NAMES, "") | options.dump(sealed=True)),
        )
        task_pks = list(version.live_tasks.values_list("pk", flat=True))
        job = Job(submission=submission, kind=Job.Kind.RUN)
        insert_rows(job, ("trial", "task_id"), product(range(version.trials), task_pks))
        queue.announce(job)
        if details.publish:
            publish_submission(submission)
    return submission


def _read_options(runner: Runner[Options], title: str, given: Mapping[str, Any], site: Site) -> Options:
    """Return a team's options, if the runner accepts them and the address guard admits each of their URLs."""
    harnesses = runner.list_harnesses(site)
    if not harnesses:
        raise InputError("can only be one that a maintainer has set up, for the maintainers' team", field="harness")
    if str(given.get("harness")).strip() not in harnesses:
        raise InputError(f"should be one of {', '.join(harnesses)}", field="harness")
    for name in _NEVER_IGNORED:
        if name not in runner.options.model_fields and given.get(name) not in _UNSET:
            raise InputError(f"has no use on {title.lower()} tasks", field=name)
    options = runner.options.read(given)
    runner.check(options, site)
    for name, url, schemes in options.list_urls():
        check_url(url, name, schemes)
    return options


def _check_access(sender: Sender, options: RunOptions) -> bool:
    """Refuse options that do not suit the suite's tasks, and return whether they let a team forge evidence."""
    if not isinstance(options, WebOptions):
        return False
    tasks = sender.version.live_tasks
    named = set(tasks.filter(extras__has_key="storage_state").values_list("extras__storage_state", flat=True))
    logins = options.read_logins()
    if (lacking := sorted(map(str, named - logins.keys()))) and not ("" in logins and len(named) == 1):
        form = ", in one JSON object that has each under its name" if len(named) > 1 else ""
        raise InputError(f"is needed, since tasks start signed in as {name_some(lacking)}{form}", field="storage_state")
    for login in logins.values():
        login.check_expiry()
    if sender.team.is_maintainers:
        return False
    is_hidden = sender.version.suite.references_audience != Audience.EVERYONE
    field = "proxy" if options.proxy else "cdp_url" if options.own_browser_url else None
    if field and is_hidden and tasks.filter(reference__has_key="setup").exists():
        raise InputError("cannot be used on this suite, since its hidden setup would pass through it", field=field)
    return bool(options.proxy or logins)


def check_url(url: str, field: str, schemes: tuple[str, ...]) -> None:
    """Refuse a URL that the guard would not admit.

    This only gives the team a quick answer. The guard on each of a worker's connections protects the network.
    """
    try:
        asyncio.run(asyncio.wait_for(make_guard().admit(*locate(url, schemes)), CONNECT_TIMEOUT_S))
    except InputError as error:
        raise InputError(str(error), field=field) from None
    except RefusedError as error:
        raise InputError(f"cannot be used: {error}", field=field) from None
    except OSError:
        raise InputError("names a host that was not found", field=field) from None
