"""Input that is nested past the limit gives a message, whichever file it is in."""

import json
from functools import partial

import pytest

from pytest_voiceeval.drafts.logs import read_log
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import MAX_DEPTH, is_too_deep, parse_json_lines, read_source, read_toml
from pytest_voiceeval.record.store import read_json
from pytest_voiceeval.scenario.documents import read_document
from tests.support.languages import ENGLISH

READERS = {
    "seed.json": (read_document, '{{"a": {}}}'),
    "seed.yaml": (read_document, "a: {}"),
    "record.json": (read_json, '{{"a": {}}}'),
    "db.toml": (read_toml, "a = {}"),
    "log.json": (partial(read_log, language=ENGLISH), '[\n{{"role": "user", "content": {}}}\n]'),
    "log.jsonl": (
        partial(read_log, language=ENGLISH),
        '{{"role": "user", "content": "Hi"}}\n{{"role": "user", "content": {}}}',
    ),
    "events.jsonl": (lambda path: list(parse_json_lines(read_source(path), path)), "{{}}\n{}"),
}


def nested(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize("depth", [300, 900, 20_000])
@pytest.mark.parametrize("name", READERS)
def test_a_deep_file_is_refused(tmp_path, name, depth):
    read, shape = READERS[name]
    (tmp_path / name).write_text(shape.format(nested(depth)))
    with pytest.raises(InputError, match=rf"{name}(:\d)?: the data is nested more than"):
        read(tmp_path / name)


def test_toml_tables_count_as_nesting(tmp_path):
    (tmp_path / "db.toml").write_text(f"[{'.'.join('a' * 500)}]\n")
    with pytest.raises(InputError, match="nested more than 100"):
        read_toml(tmp_path / "db.toml")


def test_the_limit_itself_is_allowed_and_a_loop_is_not():
    assert not is_too_deep(json.loads(nested(MAX_DEPTH)))
    assert is_too_deep(json.loads(nested(MAX_DEPTH + 1)))
    loop = []
    loop += [loop, loop]
    assert is_too_deep(loop)


def test_a_number_too_long_for_python_is_refused(tmp_path):
    (tmp_path / "seed.json").write_text(f'{{"a": {"9" * 5000}}}')
    with pytest.raises(InputError, match="too many digits"):
        read_document(tmp_path / "seed.json")


@pytest.mark.parametrize("depth", [900, 20_000])
def test_deep_json_inside_a_logs_string_stays_text(tmp_path, depth):
    asked = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": '{"a": 1}'}}]}
    messages = [{"role": "user", "content": "Hello."}, asked, {"role": "tool", "content": nested(depth)}]
    (tmp_path / "log.json").write_text(json.dumps(messages))
    call = read_log(tmp_path / "log.json", ENGLISH)[0].events[1]
    assert (call.args, call.result) == ({"a": 1}, nested(depth))
