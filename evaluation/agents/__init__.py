"""Exports what an agent written in Python needs. These names are public: see docs/agents.md."""

from evaluation.agents.actions import (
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
    Upload,
    Wait,
)
from evaluation.agents.interface import Briefing, Decision, Element, Observation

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
    "Upload",
    "Wait",
]
