"""Tools that a scenario writes out itself, with fixed results."""

from __future__ import annotations

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from pytest_voiceeval.language import language_of
from pytest_voiceeval.scenario.fields import Part, Text
from pytest_voiceeval.tooldb.patterns import fits
from pytest_voiceeval.tooldb.schemas import SchemaTool, check_schema
from pytest_voiceeval.tooldb.tool import ToolContext, ToolError


class _Result(Part):
    returns: Any = Field(None, description="The result.")
    error: Text | None = Field(None, description="In place of `returns`: the call is refused with this message.")

    @model_validator(mode="after")
    def _one_result(self) -> Self:
        if self.error is not None and self.returns is not None:
            raise ValueError("give either `returns` or `error`")
        return self


class Answer(_Result):
    """The result of a call with certain arguments."""

    args: dict[str, Any] = Field({}, description="Arguments that the call must have; it may have others.")


class CannedTool(_Result):
    """One entry of a scenario's `tools`."""

    description: Text = ""
    parameters: dict[str, Any] = Field({}, description="A JSON schema, or each argument's type: `{zip: string}`.")
    answers: list[Answer] = Field([], description="Of those that fit a call, each in turn, and then the last again.")
    transfer: bool = Field(False, description="A call hands the caller to a person.")
    writes: bool | None = Field(None, description="Whether it stands for a tool that changes something.")

    @field_validator("parameters")
    @classmethod
    def _as_schema(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not given:
            return given
        if given.get("type") != "object" and "properties" not in given:
            properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in given.items()}
            given = {"type": "object", "properties": properties, "required": list(properties)}
        check_schema(given)
        return given

    def as_tool(self, name: str, language: str) -> SchemaTool:
        def answer(args: dict[str, Any], ctx: ToolContext) -> Any:
            result: _Result = self
            if fitting := [i for i, one in enumerate(self.answers) if fits(one.args, args, language_of(language))]:
                given = ctx.memory.get(key := f"answers of {name}", frozenset())
                index = next((index for index in fitting if index not in given), fitting[-1])
                result, ctx.memory[key] = self.answers[index], given | {index}
            elif self.answers and self.returns is None and self.error is None:
                raise ToolError("Nothing was found for these arguments.", "not_found")
            if result.error is not None:
                raise ToolError(result.error)
            return result.returns

        options: dict[str, Any] = self.model_dump(exclude={"returns", "error", "answers"})
        return SchemaTool(answer, name, **options)
