"""Text calls against the same calls spoken, on the LiveKit and Pipecat examples; and against LiveKit's `session.run`.

    python benchmarks/text_calls.py [--calls 20] [--spoken N]

It times whole pytest runs, with their start. `--spoken` places fewer spoken calls, and counts each of the rest as their
median. Exits 1 if text takes more than a twentieth of the time.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
MAX_SHARE = 1 / 20
TURNS = ("I would like to get my cake on Friday.", "My last name is Johnson.", "That's all. Goodbye.")


def timed_run(example: str, calls: int, *options: str) -> tuple[float, float]:
    """The seconds of a run, and of its median call."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "pytest", "-q", "scenarios/move-pickup.yaml", f"--count={calls}"]
        began = time.perf_counter()
        subprocess.run(
            [*command, f"--voice-out={out}", *options], cwd=EXAMPLES / example, check=True, capture_output=True
        )
        results = (json.loads(path.read_text()) for path in Path(out).glob("records/*/*/result.json"))
        return time.perf_counter() - began, statistics.median(result["wall_seconds"] for result in results)


async def own_sessions(calls: int) -> float:
    """The median seconds of the same turns through `session.run`, in this process, with the tool mocked."""
    sys.path.insert(0, str(EXAMPLES / "livekit_agent"))
    from agent import FrontDesk, OrderDesk
    from livekit.agents import AgentSession, mock_tools
    from rules import Rules

    seconds = []
    for _ in range(calls):
        began = time.perf_counter()
        with mock_tools(OrderDesk, {"move_pickup": lambda: json.dumps({"pickup": "Friday"})}):
            async with AgentSession[None](llm=Rules()) as session:
                await session.start(FrontDesk())
                for turn in TURNS:
                    await session.run(user_input=turn)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20)
    parser.add_argument("--spoken", type=int)
    args, shares = parser.parse_args(), []
    for example in ("livekit_agent", "pipecat_bot"):
        text, each = timed_run(example, args.calls, "--voice-text")
        spoken, each_spoken = timed_run(example, placed := args.spoken or args.calls)
        spoken += (args.calls - placed) * each_spoken
        shares.append(text / spoken)
        print(f"{example}: {text:.0f} s in text ({each:.2f} s a call), {spoken:.0f} s spoken: 1/{spoken / text:.0f}")
    print(f"LiveKit's own session.run: {asyncio.run(own_sessions(args.calls)):.2f} s a call")
    return int(max(shares) > MAX_SHARE)


if __name__ == "__main__":
    raise SystemExit(main())
