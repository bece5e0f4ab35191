"""Defines a task, which is one item of a benchmark. Its reference is kept apart from what the agent may see."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from evaluation.core.limits import MAX_STEPS
from evaluation.core.logins import Login
from evaluation.core.rule_schema import MAX_MOVES, MAX_RULES, Move, Rule, ScriptRule
from evaluation.core.setup_schema import Script, Setup, SetupRequest, SetupScript, TaskFiles
from evaluation.core.traffic import split_url

MAX_ID_LENGTH = 200
IMAGE_KEY = "image_sha256"  # the key in a task's `details` that names its image in a site's store
ALL_CASES = "cases"  # the key in a task's `sizes` that counts its cases at all levels
MAX_CASES = 10_000  # in one task
ENDS_WHEN = "ends_when"  # the key among script values under which evidence keeps that script's last error


def _check_id(task_id: str) -> str:
    # Ids appear in URLs, where a browser would resolve these segments away.
    if not task_id.isprintable() or {"", ".", ".."} & set(task_id.split("/")):
        raise ValueError('should be printable text, with no empty, "." or ".." part between slashes')
    return task_id


TaskId = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AfterValidator(_check_id)]


def _check_login_name(name: str) -> str:
    if "{" in name:
        raise ValueError("should be the name of a saved login, such as admin.json, and not its content")
    return name


class Protocol(StrEnum):
    """Names WebRetriever's three protocols. II also gives the agent a manual, and III also scores its answer."""

    I = "I"  # noqa: E741
    II = "II"
    III = "III"


def read_protocol(written: Any) -> str:
    """Return a protocol's Roman numeral, given a form such as "2", "ii" or "Protocol II"."""
    name = str(written).upper().removeprefix("PROTOCOL").strip()
    return {"1": "I", "2": "II", "3": "III"}.get(name, name)


def _if_used(default: Any, **options: Any) -> Any:
    """Return a field that is written only if it is used, so that the files of other tasks stay as they were."""
    return Field(default=default, exclude_if=lambda value: not value, repr=False, **options)


class Reference(BaseModel):
    """What scorers and the runner may read, and agents must never see."""

    model_config = ConfigDict(frozen=True)

    answer: str | None = None
    rules: list[Rule] = Field(default=[], max_length=MAX_RULES)
    route: list[Move] = Field(default=[], max_length=MAX_MOVES)  # This is one known way to do the task.
    key_points: str = ""  # These are hints for a judge.
    domains: list[str] = []  # A judge sees requests to these domains, as well as the start page's.
    requirements: dict[str, Any] = {}  # These are a family's own rules, as its task files write them.
    setup: SkipJsonSchema[Setup] = _if_used([])  # This runs before each attempt.
    ends_when: SkipJsonSchema[Script] = _if_used("")  # The attempt is over as soon as this script gives true.

    @property
    def scripts(self) -> dict[str, str]:
        """Return the rules' scripts, by the keys under which evidence keeps their values."""
        return {rule.key: rule.script for rule in self.rules if isinstance(rule, ScriptRule)}

    @property
    def gives_instruction(self) -> bool:
        """Return whether each attempt's instruction comes from its setup."""
        return any(isinstance(step, SetupScript) and step.gives_instruction for step in self.setup)


class Task(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: TaskId
    instruction: str = Field(min_length=1)
    start_url: str | None = None
    facets: dict[str, str] = {}
    reference: Reference = Reference()
    tags: list[str] = []
    retired_reason: str = ""  # A task that has this stays on record, but is in no denominator.
    manual: str = ""
    # This is how many steps a person needs.
    reference_length: int | None = Field(default=None, ge=1, le=MAX_STEPS // 2)
    index: int | None = Field(default=None, ge=0)  # This is its number upstream, which names its folder of results.
    details: dict[str, Any] = {}  # These are other fields from a family's files. Anyone may see them.
    unscorable_reason: str = ""  # The family sets this. A task that has it is in no denominator either.
    # A task that is made of cases has their number here, in total and by level.
    sizes: SkipJsonSchema[dict[str, int]] = {}
    max_steps: SkipJsonSchema[int | None] = _if_used(None, ge=1, le=MAX_STEPS)  # This replaces the family's limit.
    files: SkipJsonSchema[TaskFiles] = _if_used({})  # The agent may upload these.
    # Attempts at tasks with the same lock never overlap.
    lock: SkipJsonSchema[str] = _if_used("", max_length=200)
    # This names the saved login that the task starts with.
    storage_state: SkipJsonSchema[Annotated[str, AfterValidator(_check_login_name)]] = _if_used("", max_length=1000)
    # This is that login, once it has been read. It is a secret, so it is never written.
    login: SkipJsonSchema[Login | None] = Field(default=None, exclude=True, repr=False)

    @property
    def lock_name(self) -> str:
        """Return a name that attempts share if they would spoil each other by overlapping, or else "".

        A setup's request may reset the whole app, so it locks the app's host. Any other setup locks only its task.
        """
        if self.lock or not self.reference.setup:
            return self.lock
        if any(isinstance(step, SetupRequest) for step in self.reference.setup):
            return split_url(self.start_url or "").netloc
        return f"{self.id} {self.start_url}"

    @property
    def protocol(self) -> Protocol | None:
        return Protocol.__members__.get(read_protocol(self.facets.get("protocol")))

    @property
    def image_sha256(self) -> str | None:
        return find_image_hash(self.details)

    def list_secrets(self) -> list[str]:
        """Return the secrets in the task's login. A value that the task itself names, such as an id, is none."""
        if self.login is None:
            return []
        named = self.model_dump_json(exclude={"reference": {"setup"}})
        return [secret for secret in self.login.list_secrets() if secret not in named]

    def without_reference(self) -> Self:
        """Return a copy with only what an agent may see: no reference, and a manual only under Protocol II."""
        manual = self.manual if self.protocol is Protocol.II else ""
        return self.model_copy(update={"reference": type(self.reference)(), "manual": manual, "login": None})


def find_image_hash(details: Mapping[str, Any]) -> str | None:
    """Return the SHA-256 of the image that a task's details name, or None."""
    named = str(details.get(IMAGE_KEY))
    return named if re.fullmatch("[0-9a-f]{64}", named) else None


def drop_retired(tasks: Iterable[Task]) -> list[Task]:
    return [task for task in tasks if not task.retired_reason]


def list_counted(tasks: Iterable[Task]) -> list[Task]:
    """Return the tasks that count in a denominator, which are those that are neither retired nor unscorable."""
    return [task for task in drop_retired(tasks) if not task.unscorable_reason]


def unify_facets(tasks: Iterable[Task], known: Iterable[Mapping[str, str]] = ()) -> list[Task]:
    """Give facet values that differ only in letter case or spacing one spelling, which is the first that was used.

    `known` are other tasks' facets, whose spellings come first.
    """
    spellings: dict[tuple[str, ...], str] = {}

    def unify(facets: Mapping[str, str]) -> dict[str, str]:
        return {key: spellings.setdefault((key, *value.casefold().split()), value) for key, value in facets.items()}

    for facets in known:
        unify(facets)
    return [
        task if (facets := unify(task.facets)) == task.facets else task.model_copy(update={"facets": facets})
        for task in tasks
    ]


def split_tags(text: str) -> list[str]:
    return sorted({" ".join(tag.split()) for tag in re.split("[,;]", text)} - {""})


def hash_tasks(tasks: Iterable[Task], trials: int) -> str:
    """Return a hash of a task set's content. Defaults are left out, so a new optional field changes no hash."""
    content = [task.model_dump(exclude_defaults=True) for task in sorted(tasks, key=lambda task: task.id)]
    return hashlib.sha256(json.dumps([trials, content], sort_keys=True).encode()).hexdigest()


def name_folder(task_id: str) -> str:
    """Return a folder name for a task id that is valid on any file system, and different for each id."""
    safe = re.sub(r'[<>:"/\\|?*]|[. ]$|^\.', "_", task_id).encode()[:150].decode(errors="ignore")
    return safe if safe == task_id else f"{safe}-{hashlib.sha256(task_id.encode()).hexdigest()[:8]}"


def natural_order(text: str) -> list[tuple[int, str]]:
    """Return a sort key under which "task 2" comes before "task 10"."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [(len(part), part) if index % 2 else (0, part) for index, part in enumerate(parts)]
