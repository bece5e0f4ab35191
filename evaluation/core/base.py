"""The base of stored documents, and the bounded numbers in them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

Seconds = Annotated[FiniteFloat, Field(ge=0, le=10**9)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)
