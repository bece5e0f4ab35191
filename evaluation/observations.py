"""What an agent is shown before each step."""

from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, FiniteFloat


class Element(BaseModel):
    """Something on the screen that can be acted on."""

    model_config = ConfigDict(frozen=True)

    number: int
    role: str  # link, button, textbox, password, checkbox, radio, select and so on
    name: str
    value: str = ""
    options: list[str] = []
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # left, top, right, bottom, in screenshot pixels

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2


@dataclass(frozen=True)
class Observation:
    url: str
    title: str
    screenshot: bytes = field(repr=False)  # a PNG of the viewport
    width: int
    height: int
    elements: list[Element] = field(default_factory=list)  # those on the screen
    text: str = ""  # likewise
    more_below: bool = False
    tabs: list[str] = field(default_factory=list)  # their addresses; the first is tab 1
    events: list[str] = field(default_factory=list)  # what followed the last action: a dialog, an error and so on
    blocked: bool = False
