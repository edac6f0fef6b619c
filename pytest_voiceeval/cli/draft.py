"""`voiceeval draft SOURCE --out DIR`"""

from __future__ import annotations

import argparse
import asyncio
from contextlib import suppress
from itertools import count
from pathlib import Path

from pytest_voiceeval import registry
from pytest_voiceeval.audio.pcm import encode
from pytest_voiceeval.config import Settings, load_project
from pytest_voiceeval.drafts import logs, recording
from pytest_voiceeval.drafts.call import Call, Data, Refused, from_record
from pytest_voiceeval.drafts.policy import from_policy
from pytest_voiceeval.drafts.scenario import Setting, draft
from pytest_voiceeval.errors import InputError, SetupError, display_path, printable
from pytest_voiceeval.files import safe_name
from pytest_voiceeval.language import language_of
from pytest_voiceeval.language.lexicon import DEFAULT, checked_tag
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.record.result import TrialResult
from pytest_voiceeval.record.store import RESULT, load_record, read_model
from pytest_voiceeval.scenario.documents import dump_yaml
from pytest_voiceeval.scenario.load import load_scenario
from pytest_voiceeval.scenario.seeds import read_state
from pytest_voiceeval.secrets import hide_in_each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a call's log, record or stereo recording; or a domain")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--domain", help="whose tools the call used (default: canned tools with the logged results)")
    parser.add_argument("--db", type=Path, metavar="SEED", help="the database as it was before the call")
    parser.add_argument("--now", help="the call's date and time, if the log lacks it")
    parser.add_argument("--language", type=checked_tag, default=DEFAULT, metavar="TAG")
    parser.add_argument("--keep-personal", action="store_true", help="disguise nothing")
    parser.add_argument("--keep-clips", action="store_true", help="use the caller's own voice, which is not disguised")
    parser.add_argument("--caller-channel", choices=("left", "right"), default="left")
    parser.add_argument("--model", help="writes scenarios from a domain, and is sent its policy, tools and seed")


def run(args: argparse.Namespace) -> int:
    """Exits 1 if some draft is not written."""
    return asyncio.run(_run(args, load_project(Path.cwd())))


async def _run(args: argparse.Namespace, project: Settings) -> int:
    source, flawed = Path(args.source), False
    if not source.exists():
        if not (args.source in registry.names("domain") or registry.is_import_path(args.source)):
            raise InputError(source, None, "there is no such file, folder or domain", logs.SHAPES)
        if not args.model:
            raise SetupError(
                "drafting from a domain sends its policy, its tools and the seed's rows to a model at OpenAI, or at "
                f"OPENAI_BASE_URL\n  fix: name the model, such as --model={defaults.JUDGE_MODEL}"
            )
        args.domain = args.source
        async for rule, data, wrong in from_policy(_setting(args), args.model, args.out, project):
            if data:
                _write(_free_path(args.out, rule.name), hide_in_each(data))
            else:
                print(printable(f"no scenario for {rule.rule!r}: {'; '.join(wrong)}"))
                flawed = True
        return 1 if flawed else 0
    if args.db and not args.domain:
        raise SetupError("--db needs --domain, whose tools run on it")
    calls = await _read(source, args, project)
    for number, (name, call, setting) in enumerate(calls, 1):
        call.now = args.now or call.now
        try:
            if not call.has_caller:
                raise Refused("no caller speaks in it")
            if setting is None:
                raise Refused("its scenario's file, which has the seed, is gone or cannot be read")
            drafted = await draft(call, setting, name, args.out, project, keep_personal=args.keep_personal)
        except Refused as refusal:
            print(printable(f"no draft of {f'call {number}' if calls[1:] else 'this call'}: {refusal}"))
            flawed = True
            continue
        path, caller = _free_path(args.out, drafted.name), drafted.data["caller"]
        if args.keep_clips and all(event.clip is not None for event in call.events):
            caller["lines"] = _with_clips(path, call, caller["lines"])
        _write(path, drafted.data)
        print(printable("\n".join(f"  {note}" for note in drafted.notes)))
    return 1 if flawed else 0


async def _read(source: Path, args: argparse.Namespace, project: Settings) -> list[tuple[str, Call, Setting | None]]:
    language = language_of(args.language)
    if source.suffix.lower() in recording.SUFFIXES:
        call = await recording.read_recording(source, ("left", "right").index(args.caller_channel), language)
        return [(source.stem, call, _setting(args))]
    if source.is_file() and source.name != "record.json":
        return [(source.stem, call, _setting(args)) for call in logs.read_log(source, language)]
    folder = source.parent if source.is_file() else source
    folders = sorted(
        file.parent for pattern in ("record.json", "records/*/*/record.json") for file in folder.glob(pattern)
    )
    found = [(f, from_record(load_record(f))) for f in folders]
    if not any(call.has_caller for _, call in found):
        raise InputError(source, None, "found no record here in which a caller speaks", logs.SHAPES)
    return [(f"{f.resolve().parent.name}-draft", call, _own_setting(f, call, args, project)) for f, call in found]


def _setting(args: argparse.Namespace) -> Setting:
    keys = {"domain": args.domain, "language": args.language != DEFAULT and args.language, "now": args.now}
    return Setting({key: value for key, value in keys.items() if value}, read_state(args.db) if args.db else {})


def _own_setting(folder: Path, call: Call, args: argparse.Namespace, project: Settings) -> Setting | None:
    """A record's scenario has the domain and the seed, if its file is still there. A call on a backend needs that."""
    on_a_backend = call.record is not None and call.record.has_backend
    with suppress(InputError, SetupError):
        if not args.domain:
            scenario = load_scenario(project.root / read_model(folder / RESULT, TrialResult).path)
            include = {"language"} if on_a_backend else {"domain", "setup", "language"}
            keys = scenario.model_dump(mode="json", include=include, exclude_defaults=True)
            keys |= {"user_db": scenario.load_seed("user")} if scenario.user_db else {}
            keys |= {"policy": load_record(folder).policy} if scenario.policy else {}
            return Setting(keys, scenario.load_seed())
    return None if on_a_backend else _setting(args)


def _free_path(out: Path, name: str) -> Path:
    paths = (out / f"{safe_name(name)}{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    return next(path for path in paths if not path.exists() and not path.with_suffix("").exists())


def _with_clips(path: Path, call: Call, lines: list[str]) -> list[Data]:
    path.with_suffix("").mkdir(parents=True)
    clips = [event.clip for event in call.events if event.who == "caller" and event.clip is not None]
    names = [f"{path.stem}/{number}.flac" for number in range(1, len(clips) + 1)]
    for name, clip in zip(names, clips, strict=True):
        (path.parent / name).write_bytes(encode(clip, "FLAC"))
    return [{"text": text, "audio": name} for text, name in zip(lines, names, strict=True)]


def _write(path: Path, data: Data) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8", errors="replace") as file:
        file.write(dump_yaml(data))
    print(printable(f"wrote {display_path(path)}"))
