import json

import generate_wire


def test_the_types_match_the_openapi_description():
    fresh = generate_wire.Generator(json.loads(generate_wire.SPEC.read_bytes())).source()
    assert generate_wire.WIRE.read_text(encoding="utf-8") == fresh, "run python tools/generate_wire.py"


def test_a_new_field_changes_the_types():
    spec = json.loads(generate_wire.SPEC.read_bytes())
    spec["components"]["schemas"]["Decision"]["properties"]["novel"] = {"type": "integer"}
    assert "    novel: NotRequired[int]" in generate_wire.Generator(spec).source()
