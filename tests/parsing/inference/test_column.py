"""What a whole column makes of cells that mean nothing alone, and of its typos."""

import datetime as dt
import math

import numpy as np
import polars as pl
import pytest

import mistwood
from mistwood.cells.table import ColumnCells
from mistwood.cells.trapezoids import expand
from mistwood.errors import CellError, InputError, InputNotice
from mistwood.parsing.extend import read_extending_schema, recode_cells
from mistwood.parsing.read import learn_cells, read_cells

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
MANY = [f"{number}.5" for number in range(60)]


def read(cells, **declared):
    return learn_cells(pl.DataFrame({"x": cells}), {"x": declared})


def shown(schema, cells, at=0):
    return [schema.inputs[at].show(value) for value in cells.values[:, at]]


def test_prefixes_are_converted_to_the_commonest_unit():
    schema, cells = read(["5 mg/L", "7 mg/L", "300 µg/L", "<20 ug/l", "1 mg/dL", "0"])
    assert schema.inputs[0].unit == "mg/L"
    assert cells.values[:, 0].tolist() == [5, 7, 0.3, 0.02, 10, 0]
    assert read_cells([["2 g/L"]], schema).values[0, 0] == 2000


@pytest.mark.parametrize(
    "cells",
    [
        ["4a", "4b", "5a"],
        [f"{n}{'QV'[n % 2]}" for n in range(30, 140)] * 2,
        ["5 mg", "2 tablets"] * 5,
    ],
)
def test_text_that_a_column_does_not_agree_on_is_no_unit(cells):
    assert read(cells)[0].inputs[0].levels == tuple(sorted(set(cells)))


def test_flags_among_bare_numbers():
    schema, cells = read(["0.5 U", "3.4 J", "E0.02", "5.2 H", *MANY])
    corners, _ = expand(ColumnCells(cells.values[:, 0], cells.trapezoids))
    assert corners[:4, [0, 3]].tolist() == [[-math.inf, 0.5], [3.4, 3.4], [0.02, 0.02], [5.2, 5.2]]
    assert shown(schema, cells, 1)[:5] == ["a number", "J", "E", "H", "a number"]
    assert read(["5 U", "7 U"])[0].inputs[0].unit == "U"


def test_too_numerous_to_count_stays_above_every_value():
    schema, cells = read(["TNTC", "3", "250"])
    assert 250 < cells.trapezoids.corners[0, 0] < 250.001 < cells.trapezoids.corners[0, 3]
    grown, _ = read_extending_schema(pl.DataFrame({"x": ["900", "TNTC"]}), schema)
    assert grown.inputs[0].highest == 900
    assert 900 < recode_cells(cells, schema, grown).values[0, 0] < 900.001


def test_titres_are_no_times_of_day():
    schema, cells = read(["1:20", "1:40", "<1:10"])
    assert cells.values[:, 0].tolist() == [20, 40, 10]
    assert shown(schema, cells)[0] == "1:20"
    assert read(["1:20", "2:40"])[0].inputs[0].style == "time"


def test_parentheses_follow_their_column():
    assert read(["1,250", "(3,900)", "(25)"])[1].values[:, 0].tolist() == [1250, -3900, -25]
    assert read(["1,250", "(3,900)"])[1].values[:, 0].tolist() == [1250, -3900]
    assert read(["(1,2)", "(3,900)"])[1].trapezoids.corners[1].tolist() == [3, 3, 900, 900]
    with pytest.raises(CellError, match="negative amount or an interval"):
        read(["12", "(3,900)"])


def test_two_digit_years_stay_together_and_in_the_past():
    with pytest.warns(InputNotice, match="1955 to 2003"):
        schema, cells = read(["25/03/55", "13/01/68", "01/12/71", "30/06/90", "14/02/03"])
    assert [day[:4] for day in shown(schema, cells)] == ["1955", "1968", "1971", "1990", "2003"]
    assert shown(schema, read_cells([["01/01/49"], ["01/01/08"]], schema)) == [
        "1949-01-01",
        "2008-01-01",
    ]
    assert shown(*read(["25/03/55"], first_year=2000)) == ["2055-03-25"]
    future = dt.date.today().year % 100 + 1
    assert shown(*read([f"25/03/{future}"]))[0].startswith("19")


def test_words_may_stand_among_dates():
    schema, cells = read(["2021-03-04", "ongoing", "2021-05-06"])
    assert shown(schema, cells) == ["2021-03-04", "missing", "2021-05-06"]
    assert shown(schema, cells, 1)[1] == "ongoing"


def test_codes_of_a_usual_shape_are_no_typos():
    schema, _ = read([*MANY, *(f"V{number}" for number in range(8))])
    assert "V7" in schema.inputs[1].levels
    assert np.isnan(read_cells([["V99"]], schema).values).all()


TYPOS = pl.DataFrame(
    {"a": ["7.2x", "20-10", *MANY], "b": [*MANY, "unknown", "1.2.3"], "y": ["p", "q"] * 31}
)


def test_every_typo_is_listed_at_once():
    with pytest.raises(CellError) as caught:
        learn_cells(TYPOS)
    inspection = mistwood.inspect(TYPOS)
    for error in (caught.value, inspection.problems):
        assert [cell[:3] for cell in error.cells] == [
            (0, "a", "7.2x"),
            (1, "a", "20-10"),
            (61, "b", "1.2.3"),
        ]
        assert error.remedies == {"a": {"words": ["20-10", "7.2x"]}, "b": {"words": ["1.2.3"]}}
    assert [column.counts.get("word") for column in inspection.columns] == [2, 2, None]
    assert all(text in str(inspection) for text in ("7.2x", "20-10", "row 62"))
    assert len(learn_cells(TYPOS, inspection.declarations)[1]) == 62


@pytest.mark.parametrize(
    ("cells", "declared"),
    [
        (["7.2x", "20-10", *MANY], {}),
        (["inf", *MANY], {}),
        ([math.inf, 1.0, 2.0], {}),
        (["1,234", "5"], {}),
        (["1,5", "2.5", "1,234"], {}),
        (["12", "(3,900)"], {}),
        (["04/03/2021", "05/03/2021"], {}),
        (["2021-03-04", "2021-03-05", "2021-13-45"], {}),
        (["10%", "20%", "30"], {}),
        (["1 mg", "2 mg", "3"], {}),
        (["1 mg", "2 mg", "3 mL"], {}),
        ([f"{n}.0,{n + 2}.0" for n in range(30)], {}),
        (["low", "mid", "odd"], {"order": ["low", "mid"]}),
        (["clay", "sand"], {"type": "numeric"}),
        (["1", "x" * 10_001], {}),
    ],
)
def test_the_advice_of_an_error_settles_it(cells, declared):
    frame = pl.DataFrame({"x": cells, "other": np.arange(len(cells)) % 2})
    with pytest.raises(CellError) as caught:
        learn_cells(frame, {"x": declared})
    assert repr(caught.value.remedies) in str(caught.value)
    assert len(learn_cells(frame, caught.value.remedies)[1]) == len(cells)
    assert mistwood.inspect(frame, {"x": declared}).problems.remedies == caught.value.remedies


def test_inspect_goes_on_past_a_cell_that_no_declaration_can_read():
    frame = pl.DataFrame({"lo": [1, 9], "hi": [2, 3], "other": [0, 1]})
    inspection = mistwood.inspect(frame, {"x": {"low": "lo", "high": "hi"}})
    assert [column.read_as for column in inspection.columns] == ["ignored", "numeric", "numeric"]
    assert "rising order" in inspection.problems.problem


def test_signs_are_suggested_by_content_and_booleans_qualify():
    frame = pl.DataFrame({"n": [1, 2, 3], "odd name": ["<=", "==", ">"], "mic": [0.5, 2, 8]})
    assert mistwood.inspect(frame).suggestions == {"mic": {"qualifier": "odd name"}}
    frame = pl.DataFrame({"tce": [0.5, 2.0], "tce_cen": [True, False]})
    _, cells = learn_cells(frame, mistwood.inspect(frame).suggestions)
    assert cells.trapezoids.corners.tolist() == [[-math.inf, -math.inf, 0.5, 0.5]]


def test_codes_that_came_as_numbers_get_a_notice():
    with pytest.warns(InputNotice, match="came as numbers"):
        read([250.1, 250.2], type="categorical")


def test_a_target_of_many_numbers_and_limits_is_no_classes_unless_categorical():
    X, y = np.arange(61.0)[:, None], pl.Series(["<0.5", *MANY])
    with pytest.raises(InputError, match=r"continuous.*categorical dtype"):
        mistwood.FuzzyID3Classifier().fit(X, y)
    assert len(mistwood.FuzzyID3Classifier().fit(X, y.cast(pl.Categorical)).classes_) == 61


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["59M", "500k", "1.2B"], [59e6, 5e5, 1.2e9]),
        (["500", "53.5K"], [500, 53_500]),
        (["1 year", "2 years", "3 Years"], [1, 2, 3]),
        (["40 kg", "41 kg", "42 Kg"], [40, 41, 42]),
        (["4.5/10", "7/10"], [4.5, 7]),
        (["5.9 x10^9/L", "7 x10^9/L"], [5.9, 7]),
    ],
)
def test_multiples_and_respelt_units_are_numbers(cells, numbers):
    schema, found = read(cells)
    assert found.values[:, 0].tolist() == numbers
    assert read_cells([[cells[-1]]], schema).values[0, 0] == numbers[-1]


@pytest.mark.parametrize("cells", [["1 mg/L", "2 mg/L", "5 Mg/L"], [*MANY, "4B"]])
def test_a_slip_is_no_prefix_and_a_lone_letter_no_multiple(cells):
    with pytest.raises(CellError, match=cells[-1]):
        read(cells)


@pytest.mark.parametrize(
    "cells",
    [["E11.5", "E10", "E14.8"], ["1", "1,2", "1,2,3"], [f"{n % 7}-{n % 9}" for n in range(63)] * 2],
)
def test_codes_choices_and_scores_are_categorical(cells):
    assert read(cells)[0].inputs[0].kind == "categorical"


def test_flags_get_a_notice_that_says_how_they_were_read():
    with pytest.warns(InputNotice, match=r"0\.5 U is <0\.5"):
        read(["12", "30 U", "40 U"])


def test_declared_words_and_markers_hold_in_any_spelling():
    schema, cells = read([*MANY, "999", "unknown", "Unknown"], words=["999"], missing=["unknown"])
    assert np.isnan(cells.values[-3:, 0]).all()
    assert shown(schema, cells, 1)[-3:] == ["999", "missing", "missing"]
    assert shown(schema, read_cells([[999.0]], schema), 1) == ["999"]


@pytest.mark.parametrize(("error", "deviation"), [("50 mg", 0.05), ("10%", 0.2), ("0.5", 0.5)])
def test_an_error_column_is_brought_to_its_value(error, deviation):
    _, cells = learn_cells(pl.DataFrame({"x": ["2 g"], "e": [error]}), {"x": {"error": "e"}})
    assert cells.trapezoids.deviation[0] == pytest.approx(deviation)


def test_a_word_in_a_companion_is_settled_by_its_advice():
    frame, bounds = (
        pl.DataFrame({"lo": ["1", "unknown"], "hi": [5, 6]}),
        {"low": "lo", "high": "hi"},
    )
    with pytest.raises(CellError) as caught:
        learn_cells(frame, {"x": bounds})
    assert len(learn_cells(frame, {"x": bounds} | caught.value.remedies)[1]) == 2


def test_folds_keep_the_words_of_the_whole_table_and_a_fitted_model_advises_no_declaration():
    X, y = pl.DataFrame({"x": [*MANY * 2, *(f"V{n}" for n in range(5))]}), np.arange(125) % 2
    model = mistwood.FuzzyForestClassifier(5)
    assert mistwood.evaluate(model, X, y).n_rows == 125
    assert len(mistwood.compare([model, "tree"], X, y).ranks()) == 2
    with pytest.raises(CellError) as caught:
        model.fit(X, y).predict(pl.DataFrame({"x": ["7.2x"]}))
    assert not caught.value.remedies
