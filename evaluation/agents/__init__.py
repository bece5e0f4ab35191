"""What an agent written in Python needs. These names are public: see docs/agents.md."""

from evaluation.actions import (
    Back,
    Click,
    Drag,
    Finish,
    GiveUp,
    Hover,
    Navigate,
    Press,
    Scroll,
    Select,
    SwitchTab,
    Type,
    Wait,
)
from evaluation.agents.interface import Briefing, Decision
from evaluation.observations import Element, Observation

__all__ = [
    "Back",
    "Briefing",
    "Click",
    "Decision",
    "Drag",
    "Element",
    "Finish",
    "GiveUp",
    "Hover",
    "Navigate",
    "Observation",
    "Press",
    "Scroll",
    "Select",
    "SwitchTab",
    "Type",
    "Wait",
]
