"""The oracle with something changed: its steps, its ears, its voice or its timing."""

from dataclasses import replace

from pytest_voiceeval.agents.oracle import Oracle
from pytest_voiceeval.callers.oracle import OracleCaller
from pytest_voiceeval.conversation.reference import act
from pytest_voiceeval.scenario.acting import acted_steps
from pytest_voiceeval.scenario.expect import Expect
from pytest_voiceeval.scenario.model import Step
from tests.support.calls import ROOT, as_scenario, call
from tests.support.languages import ENGLISH


def airline(name, **expect):
    """One of our scenarios, with further gates."""
    scenario = as_scenario(ROOT / "scenarios" / "airline" / f"{name}.yaml")
    gates = scenario.expect.model_dump(exclude_unset=True) | expect
    return scenario.model_copy(update={"expect": Expect.model_validate(gates)})


def _is(step, what):
    return step.call == what or what in (step.agent or step.caller or "")


def place_of(steps, what):
    """Of the first call of that tool, or the first line with those words."""
    return next(place for place, step in enumerate(steps) if _is(step, what))


def without(*tools):
    return lambda steps: [step for step in steps if step.call not in tools]


def with_args(tool, **args):
    return lambda steps: [s.model_copy(update={"args": s.args | args}) if s.call == tool else s for s in steps]


def reworded(old, new):
    return lambda steps: [Step(agent=s.agent.replace(old, new)) if s.agent else s for s in steps]


def before(what, *added):
    return lambda steps: [*steps[: place_of(steps, what)], *added, *steps[place_of(steps, what) :]]


def moved(tool, ahead_of):
    return lambda steps: before(ahead_of, steps[place_of(steps, tool)])(without(tool)(steps))


def tried_first(tool, **args):
    """The same call is made just before, with other arguments."""

    def edit(steps):
        return before(tool, *with_args(tool, **args)([steps[place_of(steps, tool)]]))(steps)

    return edit


class ChangedOracle(Oracle):
    """`hears` maps words to what it takes them for. `then` runs once its steps are done."""

    name = "changed"

    def __init__(self, *, hears=None, then=None):
        self.hears, self.then, self.script = hears, then, []

    def talk(self, phone, **options):
        talk = super().talk(phone, **options)
        listen = talk.listen

        async def mishear(timeout=None):
            heard = await listen(timeout)
            for words, mistaken in self.hears.items():
                heard = heard.replace(words, mistaken)
            phone.note_heard(heard, phone.time - 320, phone.time - 320)
            return heard

        if self.hears is not None:
            talk.listen = mishear
        return talk

    async def run(self, phone):
        talk = self.talk(phone, pause=self.pause, yield_after=0.6)
        await act(talk, self.script)
        if self.then:
            await self.then(phone)
        while True:
            await talk.listen()


class SpokenOracle(ChangedOracle):
    """Its speech takes `work` seconds a request whatever the machine's load, and can be altered on the way out."""

    def __init__(self, *, work=0.0, text=lambda text: text, sound=lambda pcm: pcm):
        super().__init__()
        self._work, self._text, self._sound = work, text, sound

    def talk(self, phone, **options):
        talk = super().talk(phone, **options)
        talk.voice, talk.ears, self._real = self, self, (talk.voice, talk.ears)
        return talk

    async def speak(self, text, speed=1):
        speech = await self._real[0].speak(self._text(text), speed=speed)
        return replace(speech, pcm=self._sound(speech.pcm), work=0)

    async def transcribe(self, pcm):
        return replace(await self._real[1].transcribe(pcm), work=self._work)


class _KeepingStep(OracleCaller):
    """Says its lines of the changed steps, so that it does not wait for a call that the agent leaves out."""

    def __init__(self, steps):
        self._steps = steps

    async def run(self, phone):
        talk = self.pick_up(phone)
        await act(talk, self._steps)
        phone.control.set_closing()
        await talk.listen(2)


async def changed_call(scenario, *edits, agent=None, caller=None, text=True, **settings):
    steps = acted_steps(scenario, ENGLISH)
    for edit in edits:
        steps = edit(steps)
    agent = agent or ChangedOracle()
    agent.script = steps
    return await call(scenario, agent, caller or _KeepingStep(steps), text=text, **settings)


def failed_gates(trial):
    return [failure.gate for failure in trial.verdict.failures]


def problems(trial):
    return "\n".join(problem for failure in trial.verdict.failures for problem in failure.problems)
