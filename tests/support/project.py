"""A user's project in a `pytester` folder: a hotel desk, agents for it, and scenarios that run without audio."""

import json
import sys

INI = "[pytest]\nasyncio_default_fixture_loop_scope = function\n"
DESK = '''
import os
from pytest_voiceeval import Domain, ProviderError, TextAgent

domain = Domain("desk", "Book what is asked for.")

@domain.tool
def book(db, room: str):
    """Book a room."""
    db["rooms"][room] = "booked"

class Good(TextAgent):
    room, words = "four", "It is booked."

    async def respond(self, heard, phone):
        if "room" in heard:
            await phone.call_tool("book", {"room": self.room})
        return self.words

class Wrong(Good):
    room = "five"

class Down(Good):
    async def respond(self, heard, phone):
        raise ProviderError(f"503 for key {os.environ.get('DESK_API_KEY')}")
'''
SCENARIO = """\
domain: desk:domain
db: {rooms: {four: free}}
caller:
  lines: [Book room four., Goodbye.]
reference:
  - call: book
    args: {room: four}
"""


class Project:
    def __init__(self, pytester):
        self.pytester, self.path, self.out = pytester, pytester.path, pytester.path / "out"
        self.write("pytest.ini", f"{INI}voice_agent = desk:Good\nvoice_text = true\n")
        self.write("desk.py", DESK)
        self.scenario("book")

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def scenario(self, name, more=""):
        self.write(f"scenarios/{name}.yaml", SCENARIO + more)

    def run(self, *args):
        """In a process of its own, as a user runs it, but without the plugins that only slow it down."""
        unused = ("-p", "no:hypothesispytest", "-p", "no:anyio")
        return self.pytester.runpytest_subprocess(
            "--voice-out=out", "--junitxml=junit.xml", *unused, *args, timeout=200
        )

    def command(self, *args):
        """Run `voiceeval` from this environment, which need not be on PATH."""
        return self.pytester.run(sys.executable, "-m", "pytest_voiceeval.cli", *args)

    def read(self, name):
        return json.loads((self.out / name).read_text(encoding="utf-8"))

    def junit(self):
        from junitparser import JUnitXml

        return next(iter(JUnitXml.fromfile(str(self.path / "junit.xml"))))
