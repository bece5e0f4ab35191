"""How a site's workers make the attempts of a family whose entrants are not browsing agents."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from evaluation.core.evidence import Evidence, ImageFile, Transcript
from evaluation.core.tasks import Task
from evaluation.llm.silence import Silence

if TYPE_CHECKING:
    from evaluation.browser.hosts import BrowserHost

CANDIDATES = "candidates"  # in the data folder: what a maintainer lets the workers build and run


@dataclass(frozen=True)
class RunOptions:
    """What a team chose for a run, and what the site adds."""

    harness: str
    template: str = field(default="", repr=False)
    api_key: str = field(default="", repr=False)
    check_references: bool = False
    suite_hash: str = ""
    host_limit: int = 1
    data_folder: Path = Path()
    api_base: str = field(default="", repr=False)
    model: str = ""
    image: ImageFile | None = field(default=None, repr=False)  # the task's screenshot
    model_timeout_s: float = 180
    silence: Silence = field(default_factory=Silence)  # of the team's endpoint


@dataclass(frozen=True)
class RunResult:
    evidence: Evidence
    files: dict[str, bytes] = field(default_factory=dict)  # by SHA-256
    outage: str = ""  # the fault was this machine's, so the evidence says nothing of the entrant
    false_start: bool = False  # the team's address or key is wrong
    transcript: Transcript | None = None
    images: Mapping[str, ImageFile] = field(default_factory=dict)

    @classmethod
    def from_outage(cls, cause: str) -> "RunResult":
        return cls(Evidence(), outage=cause)


@dataclass(frozen=True)
class Runner:
    harnesses: Mapping[str, str]  # each name, with what it does
    check: Callable[[RunOptions], str | None]  # refuses a bad order, and gives the team's address that it will call
    make: Callable[["BrowserHost", RunOptions, Task], Awaitable[RunResult]]
    list_configured: Callable[[Path], Mapping[str, str]] | None = None  # those in the data folder, for maintainers only
    scorer: str | None = None  # the only one that takes its evidence
    takes_model: bool = False  # it calls an endpoint of the team's, and no task's own address
