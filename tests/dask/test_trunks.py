"""What fitting in shards does to the trees. These need no cluster: threads run the tasks."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mistwood
from mistwood import FuzzyForestClassifier, FuzzyID3ForestClassifier, InputError
from mistwood.cells.table import Cells
from mistwood.dask import fit, predict, sizes
from mistwood.dask.routing import plan_row_ranges
from mistwood.trees.layout import LEAF, Forest
from mistwood.trees.sharding.trunks import cut_trunk, find_buckets
from mistwood.voting.batch import EncodedBatch

FORESTS = [FuzzyForestClassifier, FuzzyID3ForestClassifier]


def curved(count, seed=0):
    """Sorted by class, and harder than a few hundred rows can learn."""
    X = np.random.default_rng(seed).normal(size=(count, 4))
    y = (X[:, 0] + X[:, 1] * X[:, 2] + np.sin(3 * X[:, 3]) > 0).astype(int)
    return pd.DataFrame(X).add_prefix("x").assign(y=y).sort_values("y", ignore_index=True)


def sharded(model, table, shard_rows=500, **options):
    return fit(model, dd.from_pandas(table, npartitions=4), "y", shard_rows=shard_rows, **options)


def score(model, table):
    return model.score(table.drop(columns="y"), table.y)


def paths(tree, node=0, tested=()):
    if tree.nodes[node]["split"] == LEAF:
        yield tested
    for child in tree.children(node):
        yield from paths(tree, child, (*tested, tree.split_of(node)["feature"]))


@pytest.mark.parametrize("kind", FORESTS)
def test_shards_are_as_good_as_the_whole_and_better_than_one_shard(kind):
    table, test = curved(16_000), curved(20_000, seed=1)
    whole, one = (
        score(kind(12, random_state=0).fit(rows.drop(columns="y"), rows.y), test)
        for rows in (table, table.sample(2000, random_state=0))
    )
    found = score(sharded(kind(12, random_state=0), table, 2000), test)
    assert found > whole - 0.01 > one


@pytest.mark.parametrize("kind", FORESTS)
def test_grafted_trees_add_up_and_survive_the_file(kind, wells, tmp_path):
    table = wells.rename(columns={"verdict": "y"})
    model = sharded(kind(4, all_combiners=True, random_state=0), table, 150)
    for tree in model.model_.ensemble.trees:
        for node in np.flatnonzero(tree.nodes["split"] != LEAF):
            below = sum(tree.class_weights(child, 3) for child in tree.children(node))
            np.testing.assert_allclose(below, tree.class_weights(node, 3), rtol=1e-4)
    mistwood.save(model, tmp_path / "model")
    loaded = mistwood.load(tmp_path / "model").model_
    for tree, copy in zip(model.model_.ensemble.trees, loaded.ensemble.trees, strict=True):
        for own, other in zip(tree, copy, strict=True):
            np.testing.assert_array_equal(own, other)


def test_every_row_reaches_every_tree():
    table = curved(3000).assign(y=lambda rows: np.arange(len(rows)) % 2)  # so nothing is thinned
    for tree in sharded(
        FuzzyID3ForestClassifier(4, random_state=0), table, 2900
    ).model_.ensemble.trees:
        assert tree.nodes[0]["weight"] == pytest.approx(3000, rel=0.02)


def test_depth_counts_from_the_trunks_root_and_id3_uses_a_column_once():
    table = curved(4000)
    assert sharded(FuzzyForestClassifier(4, max_depth=6), table).model_.ensemble.depth == 6
    for tree in sharded(FuzzyID3ForestClassifier(4, random_state=0), table).model_.ensemble.trees:
        assert all(len(set(path)) == len(path) for path in paths(tree))


@pytest.mark.parametrize("broadcast_loads", [0, 99], ids=["shuffle", "broadcast"])
def test_a_pure_region_is_thinned_but_keeps_its_weight_and_rare_class(monkeypatch, broadcast_loads):
    monkeypatch.setattr(sizes, "BROADCAST_RANGES", broadcast_loads)
    x = np.random.default_rng(0).uniform(size=20_000)
    x[-12:] = np.linspace(5, 6, 12)
    table = pd.DataFrame({"x": x, "y": 1 * (x > 1)})
    model = sharded(FuzzyForestClassifier(6, random_state=0), table, 1000)
    for tree in model.model_.ensemble.trees:
        np.testing.assert_allclose(tree.class_weights(0, 2) / 0.65, [19_988, 12], rtol=0.1)
    assert model.predict(pd.DataFrame({"x": [0.5, 0.99, 5.5]})).tolist() == [0, 0, 1]


@pytest.mark.parametrize("kind", FORESTS)
def test_levels_that_the_sample_lacks_are_learnt(kind):
    site = np.random.default_rng(0).integers(300, size=6000)
    table = pd.DataFrame({"site": [f"s{at}" for at in site], "y": site % 2})
    assert score(sharded(kind(6, random_state=0), table, 300), table) > 0.97


def test_times_too_fine_for_float32_travel_whole():
    tick = np.arange(6000) % 60
    table = pd.DataFrame({"time": 1.7e9 + tick, "y": tick // 5 % 2})
    assert score(sharded(FuzzyForestClassifier(6, random_state=0), table, 1000), table) == 1


def test_the_out_of_bag_score_is_honest():
    noise = curved(9000).assign(y=np.random.default_rng(0).integers(2, size=9000))
    model = FuzzyForestClassifier(24, oob_score=True, random_state=0)
    assert sharded(model, noise, 3000).oob_score_ == pytest.approx(0.5, abs=0.05)
    sharded(model, curved(9000), 3000)
    assert model.oob_score_ == pytest.approx(score(model, curved(9000, seed=1)), abs=0.04)


def test_weights_count_in_every_bucket():
    table = curved(4000)
    table["w"] = np.where(table.y == 1, 3e-6, 1e-6)
    model = sharded(FuzzyForestClassifier(3, class_weight={0: 6, 1: 1}), table, 1000, weight="w")
    low, high = model.model_.ensemble.trees[0].class_weights(0, 2)
    assert low / high == pytest.approx(2 * (table.y == 0).sum() / (table.y == 1).sum(), rel=0.1)


@pytest.mark.parametrize("kind", FORESTS)
def test_blank_rows_are_dealt_by_their_memberships(kind):
    table = curved(2000)
    model = kind(1, max_depth=1, random_state=0).fit(table[["x0"]], table.y).model_
    [tree], blanks = model.ensemble.trees, Cells(np.full((8000, 1), np.nan))
    trunk = cut_trunk(tree, np.ones(2), 100, model.encoder.n_levels).tree
    buckets = np.empty((len(blanks), 1), np.int32)
    EncodedBatch(Forest((trunk,)), model.encoder.encode(blanks), 1, 1).run(find_buckets, 7, buckets)
    share, count = trunk.splits[0]["share"], len(trunk.children(0))
    expected = [1 - share, share] if kind is FuzzyForestClassifier else [1 / count] * count
    np.testing.assert_allclose(np.bincount(buckets[:, 0])[1:] / len(blanks), expected, atol=0.02)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 50), max_size=12), st.integers(1, 40))
def test_loads_cover_each_row_once(part_rows, most):
    part_of = np.repeat(np.arange(len(part_rows)), part_rows)
    loads = plan_row_ranges(np.array(part_rows, int), most)
    assert [row for load in loads for row in range(load.start, load.stop)] == list(
        range(len(part_of))
    )
    for load in loads:
        assert load.stop - load.start <= most
        assert load.parts == np.unique(part_of[load.start : load.stop]).tolist()


@pytest.mark.parametrize("shard_rows", [0, 99, 500.0, "many"])
def test_shard_rows_is_checked(shard_rows):
    with pytest.raises(InputError, match="shard_rows must be a whole number from 100"):
        sharded(FuzzyForestClassifier(), curved(10), shard_rows)


def test_a_few_heavy_rows_outweigh_the_rest():
    table, test = curved(5000), curved(2000, seed=1)
    heavy = np.random.default_rng(1).random(len(table)) < 0.1
    table = table.assign(w=np.where(heavy, 100, 1), y=np.where(heavy, table.x0 > 0, table.x1 > 0))
    model = sharded(FuzzyForestClassifier(30, random_state=0), table, 300, weight="w")
    assert score(model, test.assign(y=test.x0 > 0)) > 0.97


def test_categories_that_differ_between_partitions_stay_categories():
    site = np.repeat(np.arange(40), 20)
    frame = dd.from_pandas(pd.DataFrame({"site": site, "y": site % 2}), npartitions=4)
    model = fit(FuzzyForestClassifier(3), frame.astype({"site": "category"}), "y")
    assert len(model.schema_.inputs[0].levels) == 40


@pytest.mark.parametrize(
    ("other", "kind", "levels"),
    [
        (["mid", "high"], "ordered", ("low", "mid", "high")),
        (["low", "high"], "categorical", ("high", "low", "mid")),
        (["mid", "low"], "categorical", ("low", "mid")),
    ],
)
def test_partitions_share_an_order_if_they_allow_only_one(other, kind, levels):
    tables = [
        pd.DataFrame({"dose": pd.Categorical(own * 10, own, ordered=True), "y": [0, 1] * 10})
        for own in (["low", "mid"], other)
    ]
    frame = dd.from_delayed(list(map(dask.delayed, tables)), meta=tables[0], verify_meta=False)
    [column] = fit(FuzzyForestClassifier(3), frame, "y").schema_.inputs
    assert (column.kind, column.levels) == (kind, levels)


def test_a_class_is_one_whatever_its_type_in_a_partition():
    table = curved(200).sample(frac=1, random_state=0)
    parts = [dask.delayed(table.astype({"y": kind})) for kind in (float, str)]
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_delayed(parts, meta=table.astype({"y": object}), verify_meta=False)
        assert fit(FuzzyForestClassifier(3), frame, "y").classes_.tolist() == ["0", "1"]


def test_mistakes_about_columns_are_named():
    frame = dd.from_pandas(curved(200).set_axis(range(5), axis=1), npartitions=2)
    for target in ([4], frame[4]):
        with pytest.raises(InputError, match="Name a column"):
            fit(FuzzyForestClassifier(3), frame, target)
    with pytest.raises(InputError, match="4 columns by position"):
        predict(fit(FuzzyForestClassifier(3), frame, 4), frame)
