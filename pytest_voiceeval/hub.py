"""Downloads from Hugging Face, through its cache, which is tried first without the network."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from pytest_voiceeval.errors import SetupError

# Seconds between redraws: a log keeps every one of them.
_REDRAW = 1.0

_Answer = TypeVar("_Answer")


class _Bar(tqdm):  # type: ignore[misc]
    """Drawn into a pipe too, where the library's own bar hides."""

    def __init__(self, *, desc: str = "", total: int | None = None, initial: int = 0, **_: object) -> None:
        super().__init__(
            desc=desc, total=total, initial=initial, unit="B", unit_scale=True, mininterval=_REDRAW, ncols=100
        )


class Repository:
    """Files of a Hugging Face repository. `afresh` distrusts earlier downloads, and `instead` is what to do offline."""

    def __init__(self, name: str, revision: str | None, afresh: bool = False, instead: str = "") -> None:
        self._name, self._revision, self._afresh = name, revision, afresh
        self._instead = instead or "give the path of a copy of the model"

    def stored(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = None if self._afresh else try_to_load_from_cache(self._name, file, revision=self._revision)
        return Path(found) if isinstance(found, str) else None

    def listing(self) -> list[str]:
        from huggingface_hub import list_repo_files

        return self._ask(lambda: list_repo_files(self._name, revision=self._revision))

    def get(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download

        return self.stored(file) or Path(
            self._ask(
                lambda: hf_hub_download(
                    self._name, file, revision=self._revision, force_download=self._afresh, tqdm_class=_Bar
                )
            )
        )

    def _ask(self, request: Callable[[], _Answer]) -> _Answer:
        try:
            return request()
        except Exception as error:
            reason = " ".join(str(error.__cause__ or error).split())
            fix = (
                "unset HF_HUB_OFFLINE for one run" if "offline" in reason.lower() else "check the name and the network"
            )
            raise SetupError(
                f"the download from {self._name} on Hugging Face failed: {reason}\n  fix: {fix}, or {self._instead}"
            ) from error
