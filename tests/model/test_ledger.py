import numpy as np
import polars as pl
import pytest

from mistwood.model.deduplication import find_seen_batches, match_kept
from mistwood.model.ledger import NO_IDS, RECENT_BATCHES, Ledger
from mistwood.model.training import TrainingSet
from mistwood.parsing.read import learn_cells
from mistwood.parsing.targets.read import read_labels

pytestmark = pytest.mark.filterwarnings("ignore::mistwood.errors.InputNotice")
LONG = list(range(100, 130))
hash_rows = TrainingSet.row_hashes


def training(X, y):
    return TrainingSet(*learn_cells(X, None), read_labels(y), np.ones(len(y)))


def rows(numbers):
    return training(np.array(numbers, float)[:, None], ["a"] * len(numbers))


def new_rows(batches, file):
    ledger = Ledger()
    for batch in batches:
        ledger = ledger.after(rows(batch))
    known = find_seen_batches(ledger, hash_rows(rows(file)), lambda start, stop: NO_IDS)
    return np.array(file)[~known].tolist()


def test_hashes_survive_new_levels_classes_and_a_lower_minimum():
    X = pl.DataFrame(
        {
            "soil": ["sand", "{sand, silt}", None, "silt", "clay"],
            "lead": ["ND", "2", "[3, 4]", "<2", "1"],
            "late": [None, None, None, None, "word"],
        }
    )
    y = ["yes", "{no, yes}", "no", "no", "maybe"]
    assert hash_rows(training(X, y))[:4].tolist() == hash_rows(training(X[:4], y[:4])).tolist()


def test_every_part_of_a_row_changes_its_hash():
    table = [
        ("1", "2", "sand", "no"),
        ("2", "1", "sand", "no"),
        ("<1", "2", "sand", "no"),
        ("[0, 2]", "2", "sand", "no"),
        (None, "2", "sand", "no"),
        ("1", "2", "silt", "no"),
        ("1", "2", "{sand, silt}", "no"),
        ("1", "2", "sand", "yes"),
        ("1", "2", "sand", "{no, yes}"),
    ]
    frame = pl.DataFrame(table, schema=["a", "b", "soil", "y"], orient="row")
    assert len(set(hash_rows(training(frame.drop("y"), frame["y"])))) == len(table)


@pytest.mark.parametrize(
    ("batches", "file", "expected"),
    [
        ([LONG, [1, 2]], [1, 2], []),
        ([LONG, [1, 2]], [2, 1], [2, 1]),
        ([LONG, [1, 2]], [1, 2, 3], [1, 2, 3]),
        ([LONG, [1], [2]], [*LONG, 1, 2, 2, 1], [2, 1]),
        ([[1, 2], [3]], [1, 2, 3, 4], [4]),
        ([LONG, [9], [1]], [*LONG, 1, 2], [2]),
        ([[1], LONG], [5, *LONG, 6], [5, 6]),
        ([[1], *([n] for n in LONG)], [*LONG, 6], [6]),
        ([[1], [7] * 50], [2, *[7] * 50], [2, *[7] * 50]),
    ],
)
def test_batches_are_recognised_and_honest_repeats_are_not(batches, file, expected):
    assert new_rows(batches, file) == expected


def test_a_full_ledger_stays_bounded_and_knows_the_grown_file():
    history, ledger = rows(range(RECENT_BATCHES + 50)), Ledger()
    for row in range(len(history) - 1):
        ledger = ledger.after(history.take(np.array([row])))
    assert len(ledger.digests) == RECENT_BATCHES + 1
    known = find_seen_batches(ledger, hash_rows(history), lambda start, stop: NO_IDS)
    assert np.flatnonzero(~known).tolist() == [len(history) - 1]


@pytest.mark.parametrize(("kept", "suspect"), [(LONG, True), ([1, 2] * 15, False)])
def test_a_kept_row_matches_once_and_only_distinct_rows_are_suspect(kept, suspect):
    hashes = hash_rows(rows([*reversed(kept), kept[0]]))
    matching, too_many = match_kept(hashes, np.zeros(31, bool), hash_rows(rows(kept)))
    assert (matching.tolist(), too_many) == ([True] * 30 + [False], suspect)
