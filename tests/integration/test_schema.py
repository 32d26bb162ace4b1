"""`schema` prints the JSON Schema."""

import json

from jsonschema import Draft7Validator

from evalpolicy.policy.schema import json_schema

SCHEMA = json_schema()


def test_the_command_prints_a_draft_7_schema(run):
    result = run("schema")
    assert (result.code, json.loads(result.out)) == (0, SCHEMA)
    assert SCHEMA["$schema"] == "http://json-schema.org/draft-07/schema#"
    Draft7Validator.check_schema(SCHEMA)
