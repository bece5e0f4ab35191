"""Defines each action of an agent once. The tool-calling agent's tools are made from these classes.

A point is in the screenshot's pixels. An element is a number from the latest observation.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from pydantic.json_schema import SkipJsonSchema

Pixel = tuple[FiniteFloat, FiniteFloat]
Hidden = SkipJsonSchema[Pixel | None]  # not offered to a model that works with elements
ElementNumber = Annotated[int | SkipJsonSchema[None], Field(description="The element's number.")]
Text = Annotated[str, Field(max_length=20_000)]


class AgentAction(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    name: ClassVar[str]  # as WebRetriever's results spell it

    def describe(self) -> tuple[str, dict[str, Any]]:
        """Return the action's name and arguments, without the points, which are stored as a mark."""
        return self.name, self.model_dump(exclude_none=True, exclude={"point", "end", "button", "count"})


class Targeted(AgentAction):
    element: ElementNumber = None
    point: Hidden = None


class Click(Targeted):
    """Click an element."""

    name = "click"
    button: SkipJsonSchema[Literal["left", "right"]] = "left"
    count: SkipJsonSchema[Literal[1, 2]] = 1

    def describe(self) -> tuple[str, dict[str, Any]]:
        name = "right_single" if self.button == "right" else "left_double" if self.count == 2 else self.name
        return name, super().describe()[1]


class Hover(Targeted):
    """Rest the pointer on an element, to open its menu or tip."""

    name = "hover"


class Drag(Targeted):
    name = "drag"
    end: Pixel


class Type(Targeted):
    """Replace the text in a field. End the content with a newline to press Enter."""

    name = "type"
    content: Text


class Select(Targeted):
    """Choose an option of a drop-down list."""

    name = "select"
    option: Text


class Scroll(Targeted):
    """Scroll by most of a screen. Name an element to scroll the pane that holds it."""

    name = "scroll"
    direction: Literal["up", "down", "left", "right"] = "down"


class Press(AgentAction):
    """Press a key or a combination, such as enter, escape or ctrl+a."""

    name = "hotkey"
    key: Annotated[str, Field(min_length=1, max_length=100)]


class Navigate(AgentAction):
    """Open an http or https address in this tab."""

    name = "navigate"
    url: Text


class Back(AgentAction):
    """Go back one page. In a new tab with no history, close it."""

    name = "back"


class SwitchTab(AgentAction):
    """Bring another open tab to the front."""

    name = "switch_tab"
    tab: int


class Wait(AgentAction):
    """Wait a few seconds for the page to change."""

    name = "wait"


class Finish(AgentAction):
    """End the task. Give the answer alone if one was asked for, and say honestly whether you succeeded."""

    name = "finished"
    answer: Text = ""
    success: bool = True

    def describe(self) -> tuple[str, dict[str, Any]]:
        return self.name, ({"content": self.answer} if self.answer else {}) | (
            {} if self.success else {"success": False}
        )


class GiveUp(AgentAction):
    name = "call_user"
