"""Our harness beside `pipecat.evals`, on one bot, one script and the same speech models.

    pip install 'pipecat-ai[cli,whisper]'
    python benchmarks/beside_pipecat.py

docs/performance.md gives the method, and what differs. Exits with 1 if we take longer than it does, or over half of its
CPU time or memory.
"""

import argparse
import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.watching import MB, new_cache, watch
from pytest_voiceeval.providers import defaults
from pytest_voiceeval.providers.local.models import Model

BOT = Path(__file__).parents[1] / "examples" / "pipecat_bot"
VOICE, EARS = Model("voice", defaults.LOCAL_CALLER_VOICE), Model("ears", defaults.LOCAL_EARS)
GREETING = "help"
# What the caller says, and a word of the bot's answer. It uses no tool, since only our harness would supply one.
SCRIPT = [
    ("Hello, I would like to change my order.", "pick"),
    ("Could I get it on Friday, please?", "name"),
    ("Sorry, I meant to say Saturday.", "name"),
]
AT_ONCE = 4
# Of Pipecat's wall time, CPU time and memory.
MOST = (1, 0.5, 0.5)

# Pipecat's evals take any voice but Kokoro through a factory.
FACTORY = """
from pathlib import Path

from pipecat.services.piper.tts import PiperTTSService


def piper(config):
    settings = PiperTTSService.Settings(voice=config["voice"])
    return PiperTTSService(download_dir=Path(config["folder"]), settings=settings)
"""


@contextmanager
def serving_bot(work):
    """Gives the bot's URL. It has a cache of its own, and so a speech server of its own, which is never counted."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = os.environ | {"VOICEEVAL_CACHE": str(new_cache(work / "bot")), "VOICEEVAL_TEST_MODE": "1"}
    command = [sys.executable, "bot.py", "--host", "127.0.0.1", "--port", str(port)]
    with (
        (work / "bot.log").open("w") as log,
        subprocess.Popen(command, cwd=BOT, env=env, stdout=log, stderr=log) as bot,
    ):
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            else:
                raise SystemExit(f"the bot did not start:\n{(work / 'bot.log').read_text()}")
            yield f"ws://127.0.0.1:{port}/ws"
        finally:
            bot.kill()


def ours(folder, url, calls):
    """The commands to run, and their environment. The first run in a folder finds its cache empty."""
    (folder / "pytest.ini").write_text("[pytest]\nasyncio_default_fixture_loop_scope = function\n")
    scenario = {"caller": {"lines": [line for line, _ in SCRIPT]}, "expect": {"says": [word for _, word in SCRIPT]}}
    for number in range(calls):
        (folder / f"call-{number}.yaml").write_text(json.dumps(scenario))
    options = [f"--agent=pipecat+{url}", "--voice-caller=scripted", "--voice-judge=offline", "--voice-attempts=1"]
    command = [sys.executable, "-m", "pytest", "-q", *options, *([f"-n{calls}"] if calls > 1 else [])]
    return [command], {"VOICEEVAL_CACHE": str(new_cache(folder / ".cache"))}


def theirs(folder, url, calls):
    """A process for each call, as in `pipecat eval suite`, which would also start a bot for each."""
    (folder / "voices.py").write_text(FACTORY)
    speech = {"factory": "voices.piper", "voice": VOICE.name, "folder": str(VOICE.path)}
    transcription = {"service": "whisper", "model": str(EARS.path), "language": "en"}
    turns = [{"expect": [{"event": "response", "text_contains": GREETING}]}]
    turns += [{"user": line, "expect": [{"event": "response", "text_contains": word}]} for line, word in SCRIPT]
    commands = []
    for name in (f"call-{number}" for number in range(calls)):
        scenario = {
            "name": name,
            "user": {"modality": "audio", "speech": speech},
            "judge": {"modality": "audio", "transcription": transcription},
            "scenarios": [{"name": "order", "turns": turns}],
        }
        (folder / f"{name}.yaml").write_text(json.dumps(scenario))
        options = [f"--bot-url={url}", "--audio", "--cache-dir=cache"]
        commands.append([sys.executable, "-m", "pipecat.evals", "run", f"{name}.yaml", *options])
    return commands, {"HF_HUB_OFFLINE": "1"}


def run(folder, commands, env):
    watched = watch(commands, folder, env, every=0.1, limit=150)
    if watched.status:
        raise SystemExit(f"{watched.output}\na call did not pass in {folder.name}, so there is nothing to compare")
    return watched


def compare(work, url, calls):
    """Prints a cold run and a warm one, and returns our figures as shares of their targets."""
    runs, ratios = [], []
    for harness in (ours, theirs):
        (folder := work / f"{harness.__name__}-{calls}").mkdir()
        runs.append((folder, *harness(folder, url, calls)))
    for cache in ("cold", "warm"):
        print(f"{f'{calls} at once, {cache} cache':<24} {'wall s':>8} {'CPU s':>8} {'peak PSS MB':>12}")
        figures = [(watched.wall, watched.cpu, watched.pss / MB) for watched in (run(*each) for each in runs)]
        for name, (wall, cpu, pss) in zip(("pytest-voiceeval", "pipecat.evals"), figures, strict=True):
            print(f"  {name:<22} {wall:8.1f} {cpu:8.1f} {pss:12.0f}")
        shares = [our / their for our, their in zip(*figures, strict=True)]
        ratios += [share / most for share, most in zip(shares, MOST, strict=True)]
        print("  {:<22} {:8.2f} {:8.2f} {:12.2f}".format("ours / theirs", *shares), f"  target: {MOST}", flush=True)
    return ratios


def main(work, sizes):
    for model in (VOICE, EARS, Model("voice", defaults.LOCAL_VOICE)):
        asyncio.run(model.fetch())
    with serving_bot(work) as url:
        (folder := work / "warm-up").mkdir()  # The bot's first call loads its models.
        run(folder, *ours(folder, url, 1))
        return max(ratio for calls in sizes for ratio in compare(work, url, calls)) > 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-n", type=int, nargs="+", default=[1, AT_ONCE], help="calls at once, for each comparison")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave the runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.keep or Path(scratch)).absolute()
        work.mkdir(exist_ok=True)
        sys.exit(main(work, args.n))
