"""Whether a tool's result tells of a failure that the tool did not raise."""

from __future__ import annotations

from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.base import Language
from pytest_voiceeval.language.english import fields, keys
from pytest_voiceeval.language.english.language import English
from pytest_voiceeval.language.reading import SURE

# Characters. A failure is told first.
_BEGINNING = 200


def tells_of_a_failure(tool: str, result: object, language: Language) -> bool:
    """By its fields, or by how its text begins. A look-up that finds nothing, or a record of a failure, has worked."""
    if not isinstance(result, str):
        return keys.has_an_error(result)
    if result.lstrip().lower().startswith("error"):
        return True
    if fields.only_reads(tool) or not isinstance(language, English):
        return False
    reading = language.read(result[:_BEGINNING], "agent")
    told = [clause for clause in reading.clauses if clause.act is not Act.SOCIAL][:1]
    return not reading.doing(Act.DONE) and any(
        clause.chance(Act.FAILED, Act.UNAVAILABLE, Act.NOT_FOUND) >= SURE for clause in told
    )
