"""What all parts of a scenario share: unknown keys are errors, and text stays as it was typed."""

from __future__ import annotations

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict

from pytest_voiceeval.scenario.documents import as_typed

_T = TypeVar("_T")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(as_typed)]
OneOrMore = Annotated[list[_T], BeforeValidator(_listed)]


class Part(BaseModel):
    """A mapping in a scenario file. A field's `description` is what an editor shows for it."""

    model_config = ConfigDict(extra="forbid", defer_build=True, populate_by_name=True)
