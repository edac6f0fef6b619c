"""Working something out once for a record, since every gate and score reads the same call."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from pytest_voiceeval.record.model import Record

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Same:
    """A record as a key. Comparing two by value would cost as much as is saved."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def __hash__(self) -> int:
        return id(self._record)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._record is self._record


@lru_cache(maxsize=4)
def _known(record: _Same) -> dict[Hashable, Any]:
    return {}


def per_record(
    function: Callable[Concatenate[Record, _Arguments], _Result],
) -> Callable[Concatenate[Record, _Arguments], _Result]:
    """Keep a function's results for the last few records. Its other arguments are hashable; never edit a result."""

    @wraps(function)
    def kept(record: Record, /, *args: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        known, key = _known(_Same(record)), (function, args, *named.items())
        if key not in known:
            known[key] = function(record, *args, **named)
        result: _Result = known[key]
        return result

    return kept
