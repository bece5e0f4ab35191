"""Records an attempt as it runs, so that the steps so far are kept whatever ends it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from evaluation.core.action_syntax import write_call
from evaluation.core.evidence import (
    Ending,
    Evidence,
    ImageFile,
    Note,
    Screenshot,
    ScriptValue,
    Step,
    Trajectory,
    Transcript,
)
from evaluation.core.limits import DEFAULT_LIMITS
from evaluation.core.secrets import SecretScrubber
from evaluation.core.traffic import Capture
from evaluation.files.images import inspect_image
from evaluation.llm.usage import Model
from evaluation.running.runner import LiveStep


@dataclass
class StepRecorder:
    scrubber: SecretScrubber
    model: Model | None
    on_step: Callable[[LiveStep], None]
    steps: list[Step] = field(default_factory=list)
    images: dict[str, ImageFile] = field(default_factory=dict)
    logs: list[Note] = field(default_factory=list)
    capture: Capture = field(default_factory=Capture)
    last_screenshot: Screenshot | None = None  # of the page after the last action
    ending: Ending | None = None
    answer: str = ""
    claimed_success: bool | None = None
    crash: str | None = None
    final_url: str | None = None
    page_text: str | None = None
    script_values: dict[str, ScriptValue] = field(default_factory=dict)
    instruction: str = ""  # if the task's setup gave it
    blocked: bool = False
    duration_s: float | None = None

    def keep_screenshot(self, content: bytes | None) -> Screenshot | None:
        """Store an image as the screenshot of the next step, and return it. Return None if there is no valid image."""
        info = inspect_image(content, "screenshot", DEFAULT_LIMITS) if content else None
        if content is None or info is None:
            return None
        name = f"{len(self.steps)}.png"
        self.images[name] = ImageFile(content, info.media_type)
        return Screenshot(file=name, width=info.width, height=info.height)

    def add_step(self, step: Step) -> None:
        self.steps.append(step)
        self.last_screenshot = None
        if self.model:
            self.model.step = len(self.steps)
        shown = [(action.name, {"target": action.arguments.get("target")}) for action in step.actions]
        action = "; ".join(write_call(name, given) if given["target"] else name for name, given in shown)
        image = self.images[step.screenshot.file].content if step.screenshot else None
        url = self.scrubber.clean_text(step.url)[:500]
        self.on_step(LiveStep(len(self.steps), url, self.scrubber.clean_text(action)[:200], image))

    def amend_step(self, **changes: Any) -> None:
        if self.steps:
            self.steps[-1] = self.steps[-1].model_copy(update=changes)

    def add_events(self, events: list[Note]) -> None:
        if self.steps and events:
            self.amend_step(events=[*self.steps[-1].events, *events])

    def close(self) -> tuple[Evidence, Transcript | None]:
        """Return the evidence and the transcript, with every known secret removed."""
        model = self.model
        steps = self.steps
        if model:
            steps = [step.model_copy(update=model.count(number)) for number, step in enumerate(steps)]
        spare = [self.last_screenshot] if self.last_screenshot else []
        evidence = Evidence(
            answer=self.answer,
            claimed_success=self.claimed_success,
            crash=self.crash,
            ending=self.ending,
            blocked=self.blocked,
            duration_s=self.duration_s,
            trajectory=Trajectory(steps=steps, screenshot_timing="before", spare_screenshots=spare),
            log_count=len(self.logs),
            final_url=self.final_url,
            page_text=self.page_text,
            script_values=self.script_values,
            instruction=self.instruction,
            capture=self.capture,
            **(model.count() if model else {}),
        )
        transcript = model.transcript.build(self.logs) if model else Transcript(logs=self.logs)
        return self.scrubber.clean(evidence), self.scrubber.clean(transcript) if transcript.calls or self.logs else None
