"""The reader: its clauses and values, its model's files, and that it reads its own examples. All is model-written."""

import datetime
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.language.acts import Act, Course, Mark
from pytest_voiceeval.language.english.days import days_in
from pytest_voiceeval.language.english.model import install
from tests.support.languages import ENGLISH

TRAINING = Path(__file__).parents[2] / "training"


def test_a_turn_is_cut_into_clauses_with_or_without_its_punctuation():
    turn = "Thanks, Priya. I've cancelled the hamper. Is there anything else I can do?"
    for text in (turn, turn.lower().translate(str.maketrans("", "", ".,?'"))):
        assert [clause.act for clause in ENGLISH.read(text, "agent").clauses] == [Act.SOCIAL, Act.DONE, Act.MORE]


def test_values_have_their_roles():
    text = "The ferry leaves at 9:10 AM and arrives at 1:45 PM. There is a $12 fee, so $88 in total."
    found = [(value.value, value.marks) for value in ENGLISH.read(text, "agent").values("time", "amount")]
    assert found == [("09:10", set()), ("13:45", {Mark.END}), ("12", {Mark.FEE}), ("88", {Mark.TOTAL})]


def test_a_clause_has_a_polarity():
    keep, scrap = (
        ENGLISH.read(f"Would you like to {verb} the hamper?", "agent").clauses[0] for verb in ("keep", "cancel")
    )
    assert (keep.course, keep.is_negative, scrap.course, scrap.is_negative) == (Course.KEEP, True, Course.ACT, False)


def test_a_lists_numbers_are_no_values_and_a_last_hour_is():
    assert not ENGLISH.read("I need two things:\n1. your name\n2. your postcode", "agent").values("number")[1:]
    assert len(ENGLISH.read("On Friday I have 9, 11, or 2. Which works?", "agent").values("time")) == 3


def test_a_long_turn_is_read_whole():
    reading = ENGLISH.read("The museum has a lovely garden. " * 200 + "What is your surname?", "agent")
    assert (len(reading.clauses), reading.clauses[-1].act) == (201, Act.ASK)


@pytest.mark.parametrize(
    ("words", "fits", "misfits"),
    [
        ("tomorrow", [11], [10, 12]),
        ("the day after tomorrow", [12], [11]),
        ("Friday", [12], [19]),
        ("next Friday", [12, 19], [26]),
        ("Friday next week", [19], [12]),
        ("next week on Friday", [19], [12]),
        ("a week from Friday", [19], [12]),
        ("this weekend", [13, 14], [12, 20]),
        ("on the 23rd", [23], [22]),
        ("Thursday, June 18", [18], [11]),
    ],
)
def test_days_as_people_name_them(words, fits, misfits):
    [(_, _, day)] = days_in(f"How about {words}?")
    wednesday = datetime.date(2026, 6, 10)
    assert [number for number in (*fits, *misfits) if day.can_be(wednesday.replace(day=number), wednesday)] == fits


def test_an_ordinal_that_counts_something_is_no_day():
    assert not list(days_in("The second option is on 5th Avenue."))


def test_our_part_of_the_model_is_small():
    assert install.OURS.stat().st_size + install.GRAPH.stat().st_size < 5_000_000


def read_elsewhere(**variables):
    code = "from pytest_voiceeval.language import language_of as l; import sys\n"
    code += "print(l('en').read('Shall I book it?', 'agent').clauses[0].odds, 'torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    return done.stdout or done.stderr


def test_the_base_model_may_come_from_a_folder_and_reads_alike(tmp_path):
    for name in ("model.safetensors", "tokenizer.json"):
        (tmp_path / name).symlink_to(install.base_file(name))
    elsewhere = {"VOICEEVAL_CACHE": str(tmp_path / "cache"), "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    assert install.VARIABLE in read_elsewhere(**elsewhere, HF_HUB_CACHE=str(tmp_path / "hub"))
    wanted = f"{ENGLISH.read('Shall I book it?', 'agent').clauses[0].odds} False\n"
    assert read_elsewhere(**elsewhere, **{install.VARIABLE: str(tmp_path)}) == wanted
    [weights] = tmp_path.glob("cache/models/reader/*/weights.bin")
    weights.write_bytes(b"cut short")
    assert read_elsewhere(**elsewhere, **{install.VARIABLE: str(tmp_path)}) == wanted


def test_another_base_model_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEEVAL_CACHE", str(tmp_path))
    monkeypatch.setenv(install.VARIABLE, str(tmp_path))
    with pytest.raises(SetupError, match=r"no model\.safetensors"):
        install.installed()
    (tmp_path / "model.safetensors").write_bytes(b"something else")
    with pytest.raises(SetupError, match="is damaged, or is not that of"):
        install.installed()


@pytest.mark.skipif(not TRAINING.is_dir(), reason="the examples are not installed with the package")
def test_the_weights_have_learned_the_examples():
    """It fails if examples or acts were added without training again."""
    from training.examples import FOLDER, read_file

    problems, chance = [], random.Random(0)
    for path in sorted(FOLDER.glob("*.txt")):
        examples = list(read_file(path, problems))
        sample = chance.sample(examples, min(12, len(examples)))
        found = (ENGLISH.read(example.text, example.party).clauses[-1].act for example in sample)
        right = sum(act is example.clauses[-1].act for act, example in zip(found, sample, strict=True))
        assert right >= len(sample) * 2 / 3, path.name
    assert not problems
