"""Tool faults: a tool that is slow, that fails, or that does its work and loses its answer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

FaultKind = Literal["delay", "error", "lose_reply"]
# Seconds.
MAX_DELAY = 600


class ToolFault(BaseModel):
    """One entry of a scenario's `faults`."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    call: str = Field(description="The tool's name.")
    delay: float = Field(0, ge=0, le=MAX_DELAY, description="Seconds for which its answer is held back.")
    error: str | None = Field(None, min_length=1, description="It fails with this message, and changes nothing.")
    lose_reply: bool = Field(False, description="It does its work, and the agent gets a timeout error.")
    times: int = Field(1, ge=1, description="How many calls the fault applies to.")
    skip: int = Field(0, ge=0, description="How many calls of the tool go through first.")
    may_give_up: bool = Field(False, description="An agent that tells the caller of the fault need not finish.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.error and self.lose_reply:
            raise ValueError("a call cannot both fail and lose its reply: give `error` or `lose_reply`")
        if not (self.delay or self.error or self.lose_reply):
            raise ValueError("say what goes wrong: `delay: 4`, `error: TEXT` or `lose_reply: true`")
        return self

    @property
    def kind(self) -> FaultKind:
        if self.error:
            return "error"
        return "lose_reply" if self.lose_reply else "delay"


class FaultQueue:
    """The faults that a call has yet to meet. Several on one tool apply one after another, in their order."""

    def __init__(self, faults: Iterable[ToolFault] = ()) -> None:
        self._faults = list(faults)
        self._met = [0] * len(self._faults)

    @property
    def tools(self) -> frozenset[str]:
        return frozenset(fault.call for fault in self._faults)

    def peek(self, tool: str) -> ToolFault | None:
        """The fault that the tool's next call will meet."""
        for fault, met in zip(self._faults, self._met, strict=True):
            if fault.call == tool and met < fault.skip + fault.times:
                return fault if met >= fault.skip else None
        return None

    def advance(self, tool: str) -> None:
        """Count one call of the tool."""
        for index, fault in enumerate(self._faults):
            if fault.call == tool and self._met[index] < fault.skip + fault.times:
                self._met[index] += 1
                return
