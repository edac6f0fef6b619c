"""`voiceeval schema`: the JSON Schema of a scenario file, short forms included."""

from __future__ import annotations

import argparse
import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pytest_voiceeval.scenario.model import Scenario


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Save it, and start a scenario with `# yaml-language-server: $schema=scenario.schema.json`."


def run(args: argparse.Namespace) -> int:
    schema = Scenario.model_json_schema(schema_generator=_AsWritten)
    schema = {"$schema": _AsWritten.schema_dialect, **schema, "patternProperties": {"^x-": {}}}
    print(json.dumps(schema, indent=1))
    return 0


class _AsWritten(GenerateJsonSchema):
    """Pydantic describes a field as it is once checked. Our "before" validators also take shorter ways to write it."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        checked = self.generate_inner(schema["schema"])
        scalar = {"type": ["string", "number", "boolean"]}
        if checked.get("type") == "string":
            return checked | scalar
        if checked.get("type") == "array":
            return {"anyOf": [checked, checked["items"]]}
        if checked.get("type") == "object":  # A model that can be written as one word or line.
            return checked | {"type": ["object", "string"]}
        return {"anyOf": [checked, {"type": "string"}]}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False
