"""Defines the base class of immutable stored documents, and a bounded type for durations."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

Seconds = Annotated[FiniteFloat, Field(ge=0, le=10**9)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)
