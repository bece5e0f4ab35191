"""Defines each action of an agent once. The tool-calling agent's tools are made from these classes.

A point is in the screenshot's pixels. An element is a number from the latest observation.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from pydantic.json_schema import SkipJsonSchema

Pixel = tuple[FiniteFloat, FiniteFloat]
Position = Annotated[Pixel | SkipJsonSchema[None], Field(description="[x, y] in pixels, in place of an element.")]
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
    point: Position = None


class Click(Targeted):
    """Click an element, or a point."""

    name = "click"
    button: Literal["left", "right"] = "left"
    count: Annotated[int, Field(ge=1, le=2, description="2 for a double click.")] = 1

    def describe(self) -> tuple[str, dict[str, Any]]:
        name = "right_single" if self.button == "right" else "left_double" if self.count == 2 else self.name
        return name, super().describe()[1]


class Hover(Targeted):
    """Rest the pointer on an element or a point, to open its menu or tip."""

    name = "hover"


class Drag(Targeted):
    """Drag from an element or a point, to another element or to the point `end`."""

    name = "drag"
    end: Position = None
    end_element: ElementNumber = None


class Type(Targeted):
    """Replace the text in a field, or set a date or a slider. End the content with a newline to press Enter."""

    name = "type"
    content: Text


class Select(Targeted):
    """Choose an option of a select. Where several can be chosen, this adds or removes one."""

    name = "select"
    option: Text


class Scroll(Targeted):
    """Scroll by most of what can be seen. Name a pane, or an element or a point in one, to scroll that pane."""

    name = "scroll"
    direction: Literal["up", "down", "left", "right"] = "down"


class Upload(Targeted):
    """Give files to a file field, to a button that asks for them, or to the file chooser that is open."""

    name = "upload"
    files: Annotated[list[Text], Field(min_length=1, max_length=20, description="Names of the task's files.")]

    def describe(self) -> tuple[str, dict[str, Any]]:
        return self.name, super().describe()[1] | {"files": ", ".join(self.files)}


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
