"""Defines a scorer, which turns stored evidence into verdicts."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from evaluation.core.evidence import Evidence, ImageFile
from evaluation.core.tasks import Task
from evaluation.core.verdicts import Provenance, Status, Verdict
from evaluation.kinds.payloads import name_missing_part
from evaluation.scoring.judges.methods import Method

ReadImage = Callable[[str], ImageFile]


@dataclass(frozen=True)
class Scorer:
    name: str
    title: str
    revision: int  # raised by any change that can move a verdict
    provenance: Provenance
    apply: Callable[[Task, Evidence, ReadImage | None], Verdict]
    reads_capture: bool = False
    fits: Callable[[Task], bool] = lambda _task: False  # the task was written for this scorer
    method: Method | None = None  # a model judges, by way of `evaluation.scoring.judges.client`
    reads_crashes: bool = False  # it gives a crash its verdict itself
    reads_images: bool = False  # so it can recompute, and doubt, what the results report
    claims: Callable[[Evidence], bool] = lambda _evidence: False  # no other scorer takes this evidence
    evidence_kind: str = "trajectory"  # if it is registered, every family with this kind of evidence offers it
    earlier: tuple["Scorer", ...] = ()  # earlier revisions that still run. A judge lists every one that was released

    def __post_init__(self) -> None:
        if any(each.name != self.name or each.revision > self.revision for each in self.earlier):
            raise ValueError(f"The earlier revisions of the scorer {self.name} must have its name and a lower number")

    @property
    def prompt_hash(self) -> str | None:
        """Return the hash of a judge's prompts, or None for a scorer that uses no model."""
        return self.method.prompt_hash if self.method else None

    def find_revision(self, revision: int, prompt_hash: object = None) -> "Scorer | None":
        """Return this scorer or an earlier revision of it, whichever has exactly this number and these prompts."""
        known = (self, *self.earlier)
        return next((each for each in known if (each.revision, each.prompt_hash) == (revision, prompt_hash)), None)

    def needs(self, part: str, withheld: Collection[str]) -> bool:
        """Return whether a verdict could differ without this part of the evidence.

        Pages' text is missing too if both the screenshots and the network are withheld.
        """
        no_text = "screenshots" in withheld and "network" in withheld
        optional = {"screenshots": self.reads_images, "network": self.reads_capture}
        return no_text or optional.get(part, True)

    def find_withheld_input(self, evidence: Evidence, withheld: Collection[str]) -> str:
        """Name a withheld part of the evidence whose absence would be scored as the agent's failure, or return ""."""
        if self.provenance is Provenance.REPORTED or evidence.crash is not None:
            return ""
        lacks = {
            "steps": "steps" in withheld,
            "requests": "network" in withheld and self.reads_capture,
            "screenshots": "screenshots" in withheld and self.method,
            "script values": evidence.lacks_script_values and not self.method,
        }
        return next((part for part, is_lacking in lacks.items() if is_lacking), name_missing_part(evidence, withheld))

    def early_verdict(self, evidence: Evidence) -> Verdict | None:
        """Return the verdict if an outage, a crash or the attempt's ending already decides it, or else None."""
        if evidence.outage is not None:
            return Verdict(status=Status.UNSCORED, score=None, reason="This site could not run the attempt.")
        if evidence.crash is not None and not self.reads_crashes:
            return Verdict(status=Status.CRASHED, score=0, reason="The run crashed before it gave an answer.")
        if self.method and evidence.forfeit:
            return Verdict(status=Status.FAILED, score=0, reason=f"{evidence.forfeit} It was not put to the judge.")
        return None

    def score(self, task: Task, evidence: Evidence, read_image: ReadImage | None = None) -> Verdict:
        return self.early_verdict(evidence) or self.apply(task, evidence, read_image)


def make_judge(name: str, title: str, revision: int, method: Method, earlier: tuple[Scorer, ...] = ()) -> Scorer:
    unjudged = Verdict(status=Status.UNSCORED, score=None, reason="No judge has been asked.")
    return Scorer(
        name,
        title,
        revision,
        Provenance.SCORED_HERE,
        lambda *_: unjudged,
        reads_capture=True,
        method=method,
        earlier=earlier,
    )


def _accept_reported(_task: Task, evidence: Evidence, _read_image: ReadImage | None) -> Verdict:
    return evidence.reported or Verdict(
        status=Status.UNSCORED, score=None, reason="The results carry no verdict for this attempt."
    )


REPORTED = Scorer("reported", "Accept reported verdicts", 1, Provenance.REPORTED, _accept_reported)
