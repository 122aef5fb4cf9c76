"""Numbers and words in one column, through every learner and all that is made of a model."""

import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mistwood
from mistwood.errors import CellError, InputNotice
from mistwood.estimators.registry import KINDS, estimator_class
from mistwood.parsing.notation.grammar import Form, word_form

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")


def build(kind, **settings):
    model = estimator_class(kind)()
    small = {"random_state": 0, "n_estimators": min(getattr(model, "n_estimators", 1), 20)}
    return model.set_params(**{k: v for k, v in small.items() if hasattr(model, k)}, **settings)


def column(cells):
    return pl.DataFrame({"x": cells}, {"x": pl.String})


def is_blank_mark(text):
    return word_form(text) == Form.MISSING


def incomes(n_rows=300, seed=0):
    """The label is the word, or else whether the number is above 50."""
    rng = np.random.default_rng(seed)
    numbers = rng.uniform(0, 100, n_rows).round(2)
    word = rng.choice(["", "", "", "unknown", "None"], n_rows)
    labels = np.where(word == "", np.where(numbers > 50, "high", "low"), word)
    cells = [own or str(number) for own, number in zip(word, numbers, strict=True)]
    return column(cells).with_columns(noise=rng.normal(size=n_rows)), labels


LATER = column(["10", "90", "unknown", "None"]).with_columns(noise=0.0)
ANSWERS = ["low", "high", "unknown", "None"]

number = st.sampled_from(["0", "1", "1.0", "01", "2", "2.5", "2.50", "3", "10", "49", "250.1"])
FORMS = ["{}", "{}", "{}+", "<{}", "<={}", ">{}", "~{}", "{}-{}", "{}/{}", "{}a", "{}b", "{}%"]
FORMS += ["{} mg", "{} U", "{} J", "[{}, {}]", "{} ± {}", "({})", "${}k", "={}", "1:{}", "V{}"]
spelling = st.one_of(
    st.builds(str.format, st.sampled_from(FORMS), number, number),
    st.sampled_from(["never", "None", "ND", "TNTC", "trace", "+", "++", "NA", "-"]),
    st.text("012.-+<>x/", min_size=1, max_size=4),
)


@pytest.mark.parametrize("kind", KINDS)
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(spelling, min_size=2, max_size=7, unique=True), st.randoms())
def test_a_label_that_the_spelling_decides_is_learnt_exactly(kind, spellings, random):
    # A lone `NA` among numbers is a blank, for which fuzzy ID3 has no branch.
    assume(not kind.startswith("fuzzy-id3") or sum(map(is_blank_mark, spellings)) != 1)
    labels = [random.randrange(3) for _ in spellings]
    model = build(kind).fit(column(spellings * 25), labels * 25)
    assert model.predict(column(spellings)).tolist() == labels


@pytest.mark.parametrize("kind", KINDS)
def test_a_later_value_falls_in_its_place_among_few_spellings(kind):
    spellings = ["<10", "10-49", "50-99", "100+", "never"]
    model = build(kind).fit(column(spellings * 30), list("abcde") * 30)
    later = ["3", "20", "75", "1000", "＜ 10", "60-70", "NEVER"]
    assert "".join(model.predict(column(later))) == "abcdace"
    assert "".join(model.predict(pl.DataFrame({"x": [3.0, 20, 75, 1000]}))) == "abcd"


@pytest.mark.parametrize("kind", KINDS)
def test_numbers_stay_numbers_and_words_are_levels(kind, tmp_path):
    with pytest.warns(InputNotice, match="'None', 'unknown' in 'x'") as notices:
        model = build(kind).fit(*incomes())
    assert len(notices) == 1
    mistwood.save(model, tmp_path / "m")
    for each in (model, mistwood.load(tmp_path / "m")):
        assert each.predict(LATER).tolist() == ANSWERS
        assert [each.predict(row)[0] for row in LATER.iter_slices(1)] == ANSWERS
    assert model.feature_importances_[0] > 0.9


@pytest.mark.parametrize("has_words", [True, False])
def test_a_word_first_seen_later_is_an_unknown_level(has_words):
    X, y = incomes()
    model = build("fuzzy-forest").fit(X if has_words else X.cast(pl.Float64, strict=False), y)
    later = column(["refused", None]).with_columns(noise=0.0)
    with pytest.warns(InputNotice, match="1 cell has a level not seen"):
        np.testing.assert_array_equal(*model.predict_proba(later))
    with pytest.raises(CellError, match="'refused'"):
        model.set_params(unknown_levels="error").predict(later)
    with pytest.raises(CellError, match=r"'7\.2x'"):
        model.set_params(unknown_levels="missing").predict(later.with_columns(x=pl.lit("7.2x")))


@pytest.mark.parametrize("kind", KINDS)
def test_explanations_and_rules_speak_of_one_column(kind):
    X, y = incomes()
    model = build(kind).fit(X, y)
    explanation = mistwood.explain(model, LATER)
    assert explanation.columns == ["x", "noise"]
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, model.predict_proba(LATER), atol=1e-5)
    assert explanation.for_row(2).row(0)[:2] == ("x", "unknown")
    assert explanation.worth_measuring(2)["column"].to_list() == ["x"]
    assert "x is unknown" in str(mistwood.rules(model, X))
    rises = mistwood.permutation_importance(model, *incomes(seed=1), repeats=1)
    assert rises["column"].to_list() == ["x", "noise"]
    assert rises["importance"][0] > 0.5
    assert "unknown" in mistwood.report(model, X, y).html


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "fuzzy-id3"])
@pytest.mark.parametrize("first", ["numbers", "words"])
def test_an_update_may_bring_the_first_word_or_the_first_number(kind, first, tmp_path):
    X, y = incomes(600)
    is_first = np.isin(y, ["low", "high"]) == (first == "numbers")
    is_first[200:] = False
    model = build(kind, incremental=True).fit(X.filter(is_first), y[is_first])
    rest = X.filter(~is_first), y[~is_first]
    mistwood.save(model.partial_fit(*rest), tmp_path / "m")
    model = mistwood.load(tmp_path / "m")
    assert model.predict(LATER).tolist() == ANSWERS
    assert model.learn_new_rows(*rest).n_skipped == len(rest[1])
    model.partial_fit(column(["refused"] * 40).with_columns(noise=X["noise"][:40]), ["no"] * 40)
    assert model.predict(LATER.with_columns(x=pl.lit("refused")))[0] == "no"


def test_damage_leaves_words_as_they_are():
    X, y = incomes()
    damaged = mistwood.degrade(X, intervals=1)["x"]
    is_word = ~np.isin(y, ["low", "high"])
    assert damaged.filter(is_word).to_list() == y[is_word].tolist()
    assert damaged.filter(~is_word).str.starts_with("[").all()


def test_an_ordinary_table_raises_no_notice():
    X = pl.DataFrame({"age": ["18-29", "30-44", "60+"] * 9, "mic": ["<=1", "2", ">2"] * 9})
    with warnings.catch_warnings(action="error"):
        assert build("fuzzy-forest").fit(X, [0, 1, 2] * 9).score(X, [0, 1, 2] * 9) == 1


def test_a_window_forgets_a_word_and_can_learn_it_again():
    X, y = incomes(900)
    model = build("fuzzy-forest", incremental=True, window=100).fit(X[:100], y[:100])
    is_number = np.isin(y, ["low", "high"])
    model.partial_fit(X.filter(is_number), y[is_number])
    assert "unknown" not in str(model.schema_)
    assert model.partial_fit(X[:200], y[:200]).predict(LATER).tolist() == ANSWERS
