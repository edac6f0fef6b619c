"""`report.html`: one file that needs no server and no network.

Python works out what to show and embeds it as JSON; the scripts in `assets/` draw it, and put text into the page only
as text nodes. Each call has a JSON block of its own, parsed when the call is opened, so a large run opens as quickly
as a small one. Recordings stay in the run's folder and are linked by relative paths.
"""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pytest_voiceeval.files import write_atomically
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.store import to_json, trial_folder
from pytest_voiceeval.reports.headline import headline
from pytest_voiceeval.reports.terminal import summary_lines

_STYLES = ("base.css", "overview.css", "call.css")
# They share one scope, and the last starts the page.
_SCRIPTS = (
    "dom.js",
    "charts.js",
    "grid.js",
    "overview.js",
    "leaderboard.js",
    "player.js",
    "talk.js",
    "call.js",
    "app.js",
)


class StoredRun(NamedTuple):
    folder: Path
    results: Sequence[TrialResult]
    summary: dict[str, Any]


def write_html(out: Path, runs: Sequence[StoredRun]) -> None:
    """Several runs open on a leaderboard."""
    import jinja2

    from pytest_voiceeval.reports.html.call import call_data
    from pytest_voiceeval.reports.html.overview import overview_data

    overviews = []
    blocks: dict[str, str] = {}
    for index, (run, name) in enumerate(zip(runs, _names(runs), strict=True)):
        results = sorted(run.results, key=lambda result: (result.key, result.trial))
        link = _link(run.folder, out.parent)
        calls = [call_data(trial_folder(run.folder, r.key, r.trial), r, run.folder) for r in results]
        overviews.append({"name": name, "link": link} | overview_data(results, run.summary, calls))
        blocks |= {f"data/{index}/{number}": _embedded(call) for number, call in enumerate(calls)}
    script = "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    page = jinja2.Template(_asset("page.html"), autoescape=True).render(
        title=headline(runs[0].summary).title if len(runs) == 1 else "Leaderboard",
        plain="\n\n".join("\n".join(summary_lines(run.summary)) for run in runs),
        style="\n".join(map(_asset, _STYLES)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        blocks={"data/runs": _embedded(overviews)} | blocks,
    )
    write_atomically(out, page)


def _names(runs: Sequence[StoredRun]) -> list[str]:
    """As little of the end of each path as tells the runs apart."""
    paths = [run.folder.resolve().parts for run in runs]
    depth = next(n for n in range(1, max(map(len, paths)) + 1) if len({p[-n:] for p in paths}) == len(set(paths)))
    return ["/".join(path[-depth:]) for path in paths]


def _link(folder: Path, start: Path) -> str:
    try:
        return quote(os.fsencode(Path(os.path.relpath(folder.resolve(), start.resolve())).as_posix()))
    except ValueError:  # On Windows no relative path leads to another drive.
        return folder.resolve().as_uri()


def _embedded(data: object) -> str:
    """Without a `<`, nothing in the JSON can end its element."""
    return to_json(data).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return files(__name__).joinpath("assets", name).read_text(encoding="utf-8")
