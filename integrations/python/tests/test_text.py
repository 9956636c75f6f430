import json
import random
import re
from pathlib import Path

import pytest

from turnkeeper import cut
from turnkeeper.silence import preview, visible

SUITE = Path(__file__).resolve().parents[3] / "testdata" / "conformance"
CUTS = json.loads((SUITE / "cut.json").read_bytes())
SILENCE = json.loads((SUITE / "silence.json").read_bytes())


@pytest.mark.parametrize("case", CUTS["cases"], ids=lambda case: case["name"])
def test_cut(case):
    assert cut(case["text"], case["limit"]) == case["parts"]


@pytest.mark.parametrize("case", SILENCE["closing"])
def test_visible(case):
    assert (visible(case["text"]), visible(case["text"], optional=True)) == (case["required"], case["optional"])


@pytest.mark.parametrize("case", SILENCE["preview"])
def test_preview(case):
    assert preview(case["text"]) == case["shows"]


def test_any_text_is_cut_within_the_limit_and_loses_no_word():
    pieces = ["word", "x" * 30, " ", "\n", "\r\n", "\n\n", ". ", "\n```\n", "\n~~~~\n", "😀", "🇯🇵", "e\u0301", "\u200d"]
    for seed in range(2000):
        chance = random.Random(seed)
        text, limit = "".join(chance.choices(pieces, k=chance.randint(1, 40))), chance.randint(2, 60)
        parts = cut(text, limit)
        assert all(len(part.encode("utf-16-le")) <= 2 * limit for part in parts), f"seed {seed}"
        assert re.sub(r"[\s`~]", "", "".join(parts)) == re.sub(r"[\s`~]", "", text), f"seed {seed}"
