"""Defines a runner, which produces a family's attempts for the site's workers and for the commands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from evaluation.core.evidence import Evidence, ImageFile, Transcript
from evaluation.core.tasks import Task
from evaluation.core.traffic import split_url
from evaluation.llm.silence import Silence
from evaluation.running.options import ModelOptions, RunOptions

if TYPE_CHECKING:  # Every family imports this module, and most commands need neither Playwright nor a model client.
    from evaluation.browser.hosts import BrowserHost
    from evaluation.llm.client import Endpoint, ModelClient
    from evaluation.network.guard import Guard

CANDIDATES = "candidates"  # the part of the data folder that holds what a maintainer lets the workers build and run
DEFAULT_TIME_LIMIT_S = 600

Options = TypeVar("Options", bound=RunOptions)
Client = TypeVar("Client")


class Fault(StrEnum):
    """Names what cut an attempt short, when that was neither the entrant's own work nor the task's pages."""

    BROWSER = "browser"  # it could not be started, or went away
    START_PAGE = "start_page"  # it would not open
    SETUP = "setup"  # the task's setup failed
    MODEL = "model"  # the entrant's endpoint is down or silent
    FALSE_START = "false_start"  # the entrant's service refused the call, as it does when a URL or key is wrong
    NO_CREDIT = "no_credit"  # the entrant's account with its provider is used up, so no later call can succeed


@dataclass(frozen=True)
class RunResult:
    """Holds one attempt's evidence, with the files and images that it names."""

    evidence: Evidence
    files: dict[str, bytes] = field(default_factory=dict)  # by SHA-256
    images: Mapping[str, ImageFile] = field(default_factory=dict)  # by the name that the evidence uses
    transcript: Transcript | None = None
    fault: Fault | None = None
    outage: str = ""  # says why this machine could not make the attempt, which then says nothing about the entrant
    began: bool = True  # the entrant has seen the task, so that running it again would be a second chance
    shown_task: Task | None = None  # the task as the entrant saw it, less any secret that it turned out to hold
    model: str = ""  # the name under which the entrant's model was called

    @classmethod
    def from_outage(cls, cause: str) -> "RunResult":
        """Return the result of an attempt that this machine could not make. The public may see the cause."""
        return cls(Evidence(), outage=cause)


@dataclass(frozen=True)
class LiveStep:
    """Holds a step as it is shown during a run.

    It has no thought or typed text, which may later prove to be a password.
    """

    number: int
    url: str
    action: str
    screenshot: bytes | None


@dataclass(frozen=True)
class Site:
    """Says where a maintainer configures harnesses, and whether those for maintainers may be used."""

    data_folder: Path = Path()
    agents_file: Path | None = None
    is_maintainer: bool = False


class Runner(ABC, Generic[Options]):
    """Runs entrants on a family's tasks. A subclass sets `options` and `harnesses`, and implements `run`.

    A harness is one way to make an attempt, such as an agent, a fetch provider or a baseline.
    """

    options: type[Options]
    harnesses: Mapping[str, str] = {}  # each name, with a line on what it does
    scorer: str | None = None  # set if only this scorer takes the runner's evidence
    needs_start_url: bool = False
    limits_hosts: bool = False  # only a few attempts at once may use the host of a task's start URL
    activity: str = "run"  # the run page says "This site's workers <activity> 20 tasks"
    notes: Mapping[str, str] = {}  # more sentences for the run page, each as its first words and the rest

    @property
    def takes_model(self) -> bool:
        """Return whether an entrant can give a model endpoint."""
        return issubclass(self.options, ModelOptions)

    def list_harnesses(self, site: Site) -> Mapping[str, str]:
        """Return the harnesses that may be chosen on a site. Nothing that a team sends may add to them."""
        return self.harnesses

    def check(self, options: Options, site: Site) -> None:
        """Raise `InputError` if the options are valid in themselves, but cannot be run on this site."""

    def is_oracle(self, options: Options, site: Site) -> bool:
        """Return whether the chosen harness reads the references, so that its run is never ranked."""
        return False

    def name_turn(self, task: Task) -> str:
        """Return the name under which attempts at the task take turns with others, or "" if they need not."""
        return (split_url(task.start_url or "").hostname or "") if self.limits_hosts else task.lock_name

    @abstractmethod
    async def run(self, task: Task, options: Options, resources: "Resources") -> RunResult:
        """Make one attempt. Show the entrant only `task.without_reference()`."""


@dataclass(frozen=True)
class RunPlan:
    """Holds what all attempts of a run share: the entrant's options, and what the site or the command decides."""

    runner: Runner[Any]
    options: RunOptions
    site: Site = Site()
    guard: "Guard | None" = None  # every connection of a run on the site must go through it
    endpoint: "Endpoint | None" = None
    suite_hash: str = ""
    images: Mapping[str, ImageFile] = field(default_factory=dict)  # those that the tasks name, by SHA-256
    host_limit: int = 1  # attempts at once at one host, if the runner limits them
    time_limit_s: float = DEFAULT_TIME_LIMIT_S  # of a browsing agent
    step_limit: Callable[[Task], int] | None = None

    @property
    def turn_limit(self) -> int:
        """Return how many attempts at once may have the same `Runner.name_turn`."""
        return self.host_limit if self.runner.limits_hosts else 1


@dataclass(frozen=True)
class Resources:
    """Holds what a runner may use for one attempt."""

    plan: RunPlan
    trial: int
    browser: "BrowserHost"  # starts only if it is opened
    model: "ModelClient | None" = None
    silence: Silence = field(default_factory=Silence)  # times the calls to the entrant's endpoint
    on_step: Callable[[LiveStep], None] = lambda _step: None
    clients: dict[Hashable, Any] = field(default_factory=dict)

    def share(self, create: Callable[..., Client], *arguments: Hashable) -> Client:
        """Return a client that this process's attempts share, creating it once. Its `aclose` is awaited at the end."""
        if (create, arguments) not in self.clients:
            self.clients[create, arguments] = create(*arguments)
        client: Client = self.clients[create, arguments]
        return client
