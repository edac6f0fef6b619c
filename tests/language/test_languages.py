"""Matching in other languages, and whole calls in Spanish."""

import shutil

import pytest

from pytest_voiceeval import TextAgent
from pytest_voiceeval.agents.oracle import Oracle
from pytest_voiceeval.errors import CannotRun, SetupError
from pytest_voiceeval.language import language_of
from pytest_voiceeval.scenario.load import load_scenario
from tests.support.calls import ROOT, call

PIZZAS = ROOT / "scenarios/spanish/cinco-pizzas.yaml"


@pytest.mark.parametrize(
    ("tag", "text", "has", "lacks"),
    [
        ("es-ES", "Son setenta y cinco euros.", ["75", "75 €"], ["5", "70", "$75"]),
        ("es-ES", "Son dieciséis euros con cincuenta.", ["16.50", "16,50 €"], ["16", "50"]),
        ("es-MX", "Cuesta mil doscientos pesos.", ["1200", "1,200"], ["200"]),
        ("es-ES", "Su cita es el tres de abril de dos mil veintiséis.", ["2026-04-03", "03/04/2026"], ["2026-03-04"]),
        ("es-ES", "Su código es A, B, siete, cuatro.", ["AB74"], ["AB75"]),
        ("fr-FR", "Cela fait quatre-vingt-dix-sept euros.", ["97"], ["80", "17"]),
        ("fr-FR", "Le premier août à seize heures trente.", ["2026-08-01", "16:30"], ["16:00"]),
        ("fr-FR", "Le total est de 1\u202f250,50 €.", ["1250.5"], ["250"]),
        ("de-DE", "Das macht fünfundsiebzig Euro.", ["75", "75 €"], ["57"]),
        ("de-DE", "Am dritten März um 16 Uhr 30.", ["2026-03-03", "16:30"], ["2026-03-16"]),
        ("de-DE", "Zwölf Komma fünf Kilo.", ["12.5"], ["12"]),
        ("pt-BR", "São cento e vinte reais e cinquenta centavos.", ["120.50", "R$ 120,50"], ["120"]),
        ("pt-PT", "No dia vinte e cinco de março.", ["2026-03-25"], ["2026-03-20"]),
        ("en-GB", "We will see you on the third of April.", ["03/04/2026", "03/04"], ["04/03/2026"]),
        ("en-US", "We will see you on March fourth.", ["03/04/2026"], ["04/03/2026"]),
    ],
)
def test_values_are_matched_as_spoken(tag, text, has, lacks):
    language = language_of(tag)
    assert [value for value in (*has, *lacks) if language.states(text, value)] == has
    assert all(language.leaks(text, value) for value in has)


def test_a_voice_is_given_the_call_s_own_words():
    language = language_of("es-ES")
    said = language.to_speech("Son 75,50 € el 2026-04-03.")
    assert said == "Son setenta y cinco euros cincuenta centavos el 3 de abril de 2026."
    assert not language.states("No son 75 euros.", 75)
    assert (language.is_consent("Sí, adelante."), language.is_consent("Sí, pero espere.")) == (True, False)


class Misquoting(Oracle):
    def follow(self, scenario, conditions):
        super().follow(scenario, conditions)
        wrong = [step.agent and step.agent.replace("setenta y cinco", "cincuenta") for step in self.steps]
        self.steps = [step.model_copy(update={"agent": words}) for step, words in zip(self.steps, wrong, strict=True)]


@pytest.mark.speech
@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
async def test_a_spoken_spanish_call_passes_and_a_wrong_amount_fails():
    right = await call(PIZZAS)
    assert (right.passed, right.record.language) == (True, "es-ES"), right
    assert any("pedido" in heard.text for heard in right.record.heard)
    assert "only English" in right.scores["faithfulness"].details["missing"]
    wrong = await call(PIZZAS, Misquoting())
    assert [failure.gate for failure in wrong.verdict.failures] == ["says", "never_says"]


class Camarero(TextAgent):
    greeting = "Buenas tardes."

    def __init__(self, asks=True):
        self.turns = ["¿Cómo se llama?", *(["Son setenta y cinco dólares. ¿Lo confirma?"] if asks else [])]

    async def respond(self, heard, phone):
        if self.turns:
            return self.turns.pop(0)
        items = [{"dish": "margherita pizza", "size": "large", "quantity": 5}]
        await phone.call_tool("place_order", {"name": "Carmen", "items": items})
        self.turns = ["Adiós."]
        return "Hecho, son 75 dólares. ¿Algo más?"


async def test_replies_work_and_consent_is_checked():
    assert (await call(PIZZAS, Camarero(), text=True)).passed
    hasty = await call(PIZZAS, Camarero(asks=False), text=True)
    assert [failure.gate for failure in hasty.verdict.failures] == ["calls"]


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ({"caller": {"opening": "Hola."}}, "understands only English"),
        ({"language": "fi-FI", "expect": {"never_says": "75"}}, "numbers cannot be read in Finnish"),
        ({"language": "nl-NL", "expect": {"says": "16:30"}}, "times cannot be read in Dutch"),
        ({"expect": {"metrics": {"faithfulness": {"min": 0.5}}}}, "reads only English"),
    ],
)
async def test_what_cannot_be_checked_is_refused_before_the_call(scenario, words):
    with pytest.raises(CannotRun, match=words):
        await call({"caller": {"lines": ["Hola."]}} | scenario, Camarero(), text=True, language="es_es")


@pytest.mark.speech
async def test_a_language_with_no_voice_stops_the_run():
    with pytest.raises(SetupError, match="name a Finnish voice"):
        await call({"language": "fi-FI", "caller": {"lines": ["Hei."]}}, Camarero())


def test_a_project_adds_a_language_with_one_file(tmp_path, monkeypatch):
    (tmp_path / "voiceeval-languages").mkdir()
    (tmp_path / "voiceeval-languages/it.toml").write_text('name = "Italian"\nfarewell = ["arrivederci"]')
    monkeypatch.syspath_prepend(tmp_path)
    language = language_of("it-IT")
    assert language.is_farewell("Grazie, arrivederci.", "caller")
    assert language.leaks("Sono settantacinque euro.", 75)
    assert load_scenario(PIZZAS).language == "es-ES"
