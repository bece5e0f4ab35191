"""Verifies one candidate against one task: it builds both sites, runs every case and writes the result files."""

import asyncio
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.core.errors import InputError, Problem
from evaluation.core.progress import Progress, ignore_progress
from evaluation.core.tasks import Task
from evaluation.families.reconstruction.cases import Case, read_cases
from evaluation.families.reconstruction.fixtures import MANIFEST
from evaluation.families.reconstruction.hashing import LITTER, hash_files
from evaluation.families.reconstruction.task_folders import FIXTURES, TASK_FILE
from evaluation.families.reconstruction.verifier import actors
from evaluation.families.reconstruction.verifier.actions import OPS
from evaluation.families.reconstruction.verifier.captures import BuiltSite
from evaluation.families.reconstruction.verifier.comparators import is_usable
from evaluation.families.reconstruction.verifier.mailbox import Mailbox, open_mailbox
from evaluation.families.reconstruction.verifier.observations import KINDS
from evaluation.families.reconstruction.verifier.run_case import InvalidRunError, SitePair, make_result
from evaluation.families.reconstruction.verifier.sites import SiteError, build_site, open_site
from evaluation.families.reconstruction.writer import write_documents
from evaluation.files.folders import Folder, check_relative
from evaluation.files.writing import write_whole
from evaluation.kinds.cases import CaseResult, Verification

_REFERENCES = ("tests/oracle-runtime", "solution/site", "environment/reference")


@dataclass(frozen=True)
class Plan:
    """Holds the inputs and options of one verifier run."""

    task: Task
    task_folder: Path
    candidate: Path
    output: Path
    reference: Path | None = None
    seed: int = 0
    workers: int = 4
    cache: Path | None = None  # The reference's captures are cached in this folder.

    @property
    def fixtures(self) -> Path:
        return (self.task_folder / FIXTURES if (self.task_folder / TASK_FILE).exists() else self.task_folder).resolve()

    def find_reference(self) -> Path:
        places = [self.reference] if self.reference else [self.task_folder / name for name in _REFERENCES]
        if found := next((place for place in places if (place / "compile.sh").is_file()), None):
            return found
        raise InputError(f"There is no compile.sh for the reference in {', '.join(map(str, places))}")


def _find_problems(case: Case, fixtures: Path) -> Iterator[str]:
    if case.script and not os.access(fixtures / check_relative(case.script.runner), os.X_OK):
        yield f"runs {case.script.runner}, which is missing or not executable"
    if not case.script and not case.observations:
        yield "observes nothing"
    for action in [*case.actions, *(case.checkpoint.actions if case.checkpoint else [])]:
        if action.get("op") not in OPS:
            yield f"has the unknown action {action.get('op')!r}"
    for observation in case.observations:
        named = isinstance(observation.get("id"), str)
        if not (named and observation.get("kind") in KINDS and is_usable(observation.get("comparator"))):
            yield f"has an observation with no id, or an unusable kind or comparator: {observation.get('id')!r}"


def check_plan(plan: Plan) -> Sequence[Case]:
    """Return the task's cases, or raise InputError if any of them cannot be run.

    This happens before anything is built, so that a faulty task never counts as a candidate's failure.
    """
    cases = read_cases(plan.task)
    where = str(plan.fixtures / MANIFEST)
    if not cases:
        raise InputError("is missing, so there are no cases to run", file=where)
    if problems := [
        Problem(f"{case.id} {fault}", where) for case in cases for fault in _find_problems(case, plan.fixtures)
    ]:
        raise InputError.of(problems)
    plan.find_reference()
    return cases


async def _check_contract(root: Path, seed: int, mailbox: Mailbox) -> tuple[str, str]:
    """Start and stop a site once. Return the failure and the site's output, or two empty strings if it worked."""
    async with open_site(root, seed, mailbox) as site:
        try:
            await site.start(fresh=True)
            await site.stop()
        except SiteError as error:
            return str(error), site.output.decode(errors="replace")
    return "", ""


def _find_cache(plan: Plan) -> Path | None:
    """Return the cache folder for the reference's captures, or None.

    Its name is a hash of all that a capture depends on besides its case: the reference, and the files that cases
    upload.
    """
    if plan.cache is None:
        return None
    folders = (Folder(plan.find_reference()), Folder(plan.fixtures))
    hashes = (hash_files(each, [path for path in each.list_files() if not LITTER.match_file(path)]) for each in folders)
    return plan.cache / "-".join(digest[:24] for digest in hashes)


async def _run_cases(sites: SitePair, cases: Sequence[Case], workers: int, progress: Progress) -> list[CaseResult]:
    waiting = iter(cases)
    results = dict[str, CaseResult]()

    async def work() -> None:
        for case in waiting:
            results[case.id] = await sites.run_case(case)
            progress(len(results), len(cases))

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(workers):
                group.create_task(work())
    except ExceptionGroup as raised:
        raise raised.exceptions[0] from None
    return [results[case.id] for case in cases]


async def _build_and_run(
    plan: Plan, cases: Sequence[Case], scratch: Path, mailbox: Mailbox, progress: Progress
) -> list[CaseResult] | str:
    """Return the cases' results, or the reason why the candidate scores zero.

    Raise InvalidRunError if it has no score.
    """
    if not plan.candidate.is_dir() or not any(plan.candidate.iterdir()):
        raise InvalidRunError("CANDIDATE_ABSENT:its folder is missing or empty")
    failure, log = await build_site(plan.find_reference(), scratch / "reference")
    if failure:
        raise InvalidRunError(f"ORACLE_INFRASTRUCTURE:the reference's {failure}. {log[-500:]}".strip())
    failure, log = await build_site(plan.candidate, scratch / "candidate")
    write_whole(plan.output / "build.log", log.encode())
    if failure:
        return f"CANDIDATE_COMPILE_FAILED:{failure}"
    failure, log = await _check_contract(scratch / "candidate", plan.seed, mailbox)
    write_whole(plan.output / "runtime.log", log.encode())
    if failure:
        return f"CANDIDATE_RUNTIME_ABI_FAILED:{failure}"
    host = BrowserHost(BrowserSettings(arguments=actors.ARGUMENTS))
    try:
        async with host.open() as place:
            assert place.context.browser
            candidate = BuiltSite(scratch / "candidate", place.context.browser, mailbox, plan.fixtures)
            reference = replace(candidate, root=scratch / "reference", cache=await asyncio.to_thread(_find_cache, plan))
            sites = SitePair(reference, candidate, plan.output, plan.seed)
            results = await _run_cases(sites, cases, plan.workers, progress)
    finally:
        await host.close()
    write_whole(plan.output / "runtime.log", "".join(sites.runtime_log).encode())
    return results


async def verify(plan: Plan, progress: Progress = ignore_progress) -> None:
    """Run the verifier and write its files into `plan.output`. Raise BrowserLostError if the local browser fails."""
    cases = check_plan(plan)
    valid = True
    plan.output.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="webbench-", ignore_cleanup_errors=True) as scratch,
        open_mailbox() as mailbox,
    ):
        try:
            found = await _build_and_run(plan, cases, Path(scratch), mailbox, progress)
        except InvalidRunError as error:
            found = str(error)
            valid = False
    reason = found if isinstance(found, str) else ""
    results = (
        [make_result(case, False, reason, infrastructure=not valid) for case in cases]
        if isinstance(found, str)
        else found
    )
    content_hash = plan.task.details.get("content_hash", "")
    run = Verification(one_driver=True, seed=plan.seed, reason=reason, content_hash=content_hash, cases=results)
    (plan.output / "failures").mkdir(exist_ok=True)
    write_whole(plan.output / MANIFEST, (plan.fixtures / MANIFEST).read_bytes())
    for name, content in write_documents(plan.task, run, valid=valid):
        write_whole(plan.output / name, content)
