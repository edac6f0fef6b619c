"""Times `voiceeval draft` on a look-up that returned 200 people, and on one that returned 2,000.

    python benchmarks/drafts.py

The larger may take at most 15 times as long, as a whole command and in a process that has loaded the models.
"""

from __future__ import annotations

import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from faker import Faker

from pytest_voiceeval.cli import main as voiceeval

_MARK = 15


def log_with(count: int) -> list[dict[str, object]]:
    fake = Faker()
    fake.seed_instance(count)
    people = [
        {
            "id": fake.uuid4(),
            "name": fake.name(),
            "phone": fake.phone_number(),
            "email": fake.email(),
            "dob": str(fake.date_of_birth(minimum_age=18)),
            "address": fake.address(),
            "note": f"Referred by {fake.name()}. {fake.sentence()}",
        }
        for _ in range(count)
    ]
    call = {"id": "1", "function": {"name": "find_people", "arguments": json.dumps({"query": people[0]["name"]})}}
    return [
        {"role": "assistant", "content": "How can I help?"},
        {"role": "user", "content": f"This is {people[0]['name']}. Am I on your list?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(people)},
        {"role": "assistant", "content": "Yes, I see you here."},
        {"role": "user", "content": "Thanks, goodbye."},
    ]


def seconds(count: int, folder: Path, *, as_a_command: bool) -> float:
    (file := folder / "call.json").write_text(json.dumps(log_with(count)))
    arguments, began = ["draft", str(file), "--out", str(folder)], time.perf_counter()
    if as_a_command:
        done = subprocess.run([Path(sys.executable).with_name("voiceeval"), *arguments], capture_output=True, text=True)
        status, printed = done.returncode, done.stdout + done.stderr
    else:
        with contextlib.redirect_stdout(io.StringIO()) as out:
            status, printed = voiceeval(arguments), out.getvalue()
    if status:
        raise SystemExit(printed)
    return time.perf_counter() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        seconds(1, Path(name), as_a_command=False)
        ratios = []
        for as_a_command in (True, False):
            small, large = (seconds(count, Path(name), as_a_command=as_a_command) for count in (200, 2000))
            ratios.append(large / small)
            print(
                f"{'command' if as_a_command else 'loaded':8} {small:5.1f} s {large:5.1f} s  ratio {large / small:.1f}"
            )
    sys.exit(max(ratios) > _MARK)


if __name__ == "__main__":
    main()
