import numpy as np
import pytest

from changeboard.errors import SettingsError
from changeboard.landcover.chessboard.questions import QuestionForm
from changeboard.landcover.chessboard.wording import load_grammar
from changeboard.language.grammar import Grammar, fill


def test_chessboard_has_over_100_000_distinct_templates():
    grammar = load_grammar()
    templates = {
        template
        for form in QuestionForm
        for pattern in grammar._templates[form.name.lower()]
        for template in pattern
    }
    assert len(templates) > 100_000
    assert not any("  " in template or " ?" in template or "<" in template for template in templates)


def test_verbs_agree_with_the_class():
    template = "[is|are] there {a}, and [does it|do they] grow?"
    assert fill(template, a="mixed forest") == "Is there mixed forest, and does it grow?"
    assert fill(template, a="pastures", plural=True) == "Are there pastures, and do they grow?"


def test_a_small_pattern_is_drawn_as_often_as_a_large_one(tmp_path):
    (tmp_path / "g.toml").write_text('patterns.f = ["one", "<x> <x>"]\ncomponents.x = ["a", "b", "c"]')
    drawn = Grammar(tmp_path / "g.toml", {"f": ()}).draw("f", 1000, np.random.default_rng(0))
    assert 450 < list(drawn).count("one") < 550 and len(set(drawn)) == 10


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('patterns.f = ["<x> {a}"]', "<x> has no phrases"),
        ('patterns.f = ["<x> {a}"]\ncomponents.x = ["<x>"]', "contains itself"),
        ('patterns.f = ["{b}"]', "must have {a}"),
        ('patterns.g = ["{a}"]', "no patterns.f"),
    ],
)
def test_a_faulty_grammar_is_explained(tmp_path, text, complaint):
    (tmp_path / "g.toml").write_text(text)
    with pytest.raises(SettingsError, match=complaint):
        Grammar(tmp_path / "g.toml", {"f": ("a",)})
