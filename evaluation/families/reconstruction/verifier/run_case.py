"""Runs one case on the reference and on the candidate, and turns the two captures into a result."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from evaluation.core.regions import PASS_MARK
from evaluation.families.reconstruction.cases import Case
from evaluation.families.reconstruction.scorer import compare_screenshots
from evaluation.families.reconstruction.verifier.actors import NEVER_IDLE
from evaluation.families.reconstruction.verifier.captures import BuiltSite, Capture
from evaluation.families.reconstruction.verifier.comparators import compare
from evaluation.families.reconstruction.verifier.sites import run_script
from evaluation.families.reconstruction.verifier_files import show_value
from evaluation.families.reconstruction.writer import place_images, seed_case
from evaluation.files.folders import check_relative
from evaluation.files.images import encode_png
from evaluation.kinds.cases import CaseResult, Observed, VisualCheck


class InvalidRunError(Exception):
    """The run cannot give a score. The message starts with WebsiteBench's code for the cause."""


def make_result(case: Case, functional: bool, reason: str, **others: object) -> CaseResult:
    named = {"id": case.id, "tier": case.tier, "level": case.place, "kind": case.kind, "reason": show_value(reason)}
    drivers = {"playwright" if case.tier == "T2" else "direct": functional}
    return CaseResult.model_validate({**named, "functional": functional, "drivers": drivers, **others})


@dataclass(frozen=True)
class SitePair:
    """Holds the reference and the candidate, and runs cases on both."""

    reference: BuiltSite
    candidate: BuiltSite
    output: Path
    seed: int
    runtime_log: list[str] = field(default_factory=list)

    async def run_case(self, case: Case) -> CaseResult:
        """Run one case and return its result. Its screenshots are compared only if its observations match."""
        seed = seed_case(self.seed, case.id)
        if case.script:
            command = [str(self.candidate.fixtures / check_relative(case.script.runner)), *case.script.arguments]
            variables = {"WEBSITEBENCH_CANDIDATE_ROOT": self.candidate.root, "SEED": seed}
            failure, printed = await run_script(command, self.candidate.fixtures, variables, case.timeout_sec)
            return make_result(
                case, not failure, f"The script {failure or 'exited with 0'}.", error=printed[-2000:] if failure else ""
            )
        expected, actual, tries = await self._capture_both(case, lambda site: site.capture_behaviour(case, seed))
        observed = [
            Observed(
                id=(name := observation["id"]),
                expected=show_value(expected.values[name]),
                actual=show_value(actual.values[name]) if name in actual.values else None,
                matched=name in actual.values
                and compare(expected.values[name], actual.values[name], observation["comparator"]),
            )
            for observation in case.observations
        ]
        differing = [each.id for each in observed if not each.matched]
        reason = actual.error or (
            f"Observations differ: {', '.join(differing)}." if differing else "Observations match."
        )
        result = make_result(case, not (actual.error or differing), reason, observed=observed, tries=tries)
        return await self._check_screenshots(case, seed, result) if result.functional and case.checkpoint else result

    async def _capture_both(
        self, case: Case, capture: Callable[[BuiltSite], Awaitable[Capture]]
    ) -> tuple[Capture, Capture, int]:
        """Return the reference's capture, the candidate's, and how many tries the candidate had.

        The reference is retried once after any error. The candidate is retried once only if it never started or never
        became idle.
        """
        if (expected := await capture(self.reference)).error and (expected := await capture(self.reference)).error:
            raise InvalidRunError(f"ORACLE_INFRASTRUCTURE:the reference fails {case.id}. {expected.error}")
        actual = await capture(self.candidate)
        tries = 1
        if not actual.started or actual.error.endswith(NEVER_IDLE):
            actual = await capture(self.candidate)
            tries = 2
        if actual.output:
            self.runtime_log.append(f"{case.id}\n{actual.output[-4000:]}\n")
        return expected, actual, tries

    async def _check_screenshots(self, case: Case, seed: int, result: CaseResult) -> CaseResult:
        """Compare the screenshots at the case's checkpoint, save them, and add the visual score to the result."""
        checkpoint = case.checkpoint
        assert checkpoint
        expected, actual, _ = await self._capture_both(case, lambda site: site.capture_checkpoint(case, seed))
        found = await asyncio.to_thread(compare_screenshots, expected.screenshot, actual.screenshot, checkpoint, True)
        heatmap = encode_png(found.heatmap) if found.heatmap is not None and found.score < 1 else b""
        contents = {"reference": expected.screenshot, "candidate": actual.screenshot, "heatmap": heatmap}
        for part, path in place_images(checkpoint.id).items():
            if contents[part]:
                (self.output / path).parent.mkdir(parents=True, exist_ok=True)
                (self.output / path).write_bytes(contents[part])
        failure = (
            f"No screenshot was reached. {actual.error}" if actual.error else f"The visual score is under {PASS_MARK}."
        )
        visual_check = VisualCheck(checkpoint_id=checkpoint.id, ssim=found.score, area=found.compared_pixels or 0)
        return result.model_copy(
            update={"look": visual_check, "reason": result.reason if found.passed else f"{result.reason} {failure}"}
        )
