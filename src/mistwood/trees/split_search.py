"""The default forest's search for a two-way split.

One pass over a node's rows scores sixteen candidate tests at once, one in each lane. First the
lanes hold different features, each with a cut between two rows of different classes. Then they all
hold the winning feature, with cuts across its range. A large node is searched on a sample.
"""

from typing import NamedTuple

from mistwood.trees.building import TALLIES, Runs, Site
from mistwood.trees.cuts import Choice, Scratch, best_cut, cuts_across, gather_lane, shape_ramp
from mistwood.trees.gini import NO_SPLIT, Gini, add_class, gains_of, no_classes, only
from mistwood.trees.jit import Array, Number, Record, below, f32, i64, index, inline, uniform
from mistwood.trees.lanes import (
    LANES,
    Lanes,
    argmax,
    fill_block,
    load_block,
    pick,
    where,
)
from mistwood.trees.layout import Features
from mistwood.trees.routing import put
from mistwood.trees.subsets import shape_subset


class Effort(NamedTuple):
    """How a tree is grown. Weights are in rows: a typical row weighs 1."""

    fuzziness: float  # a ramp's half-width, in standard deviations of the node
    floor: float  # the lightest part that a row is cut into
    least_minority: float  # a node with less weight outside its heaviest class is a leaf
    least_split: float
    least_leaf: float
    max_depth: int
    candidates: float  # how many lanes compete at a node
    lane_chance: float  # that a lane of a drawn block competes
    search_rows: int  # a node with more is searched on a sample of about this many
    refine_rows: int  # a node with fewer keeps the cut that won the screening


class Layout(NamedTuple):
    """What the lanes of the training rows hold."""

    feature: Array  # of each lane
    is_level: Array  # float32 per lane
    vague_block: Array  # whether any lane of a block is vague
    many_levels: Array  # lanes whose levels are too many to be screened one at a time
    blocks: Array  # that this tree draws from


@inline
def _noise(scratch: Scratch) -> Lanes:
    return load_block(scratch.noise, below(scratch.state, len(scratch.noise) - LANES))


@inline
def thin(site: Site, runs: Runs, stop: int, most: int, state: Array) -> Runs:
    """An even sample of each class, weighted up to the whole. It is written past the node's own."""
    quota = max(8, most // (runs.stop - runs.first))
    start, end, first = runs.start, stop, site.used[TALLIES]
    for run in range(runs.first, runs.stop):
        count = site.run_stop[run] - start
        taken = min(count, quota)
        stride, offset = count / taken, uniform(state)
        for at in range(taken):
            entry = index(start + int((at + offset) * stride))
            put(
                site.entries, end + at, site.entries.row[entry], site.entries.weight[entry] * stride
            )
        start, end = site.run_stop[run], end + taken
        site.run_stop[first + run - runs.first] = end
    return Runs(stop, first, first + runs.stop - runs.first)


@inline
def screen_block(
    site: Site, runs: Runs, rows: Features, lane: int, vague: bool, low: Lanes, high: Lanes
) -> Gini:
    """Tally the tests `low < x <= high` on the sixteen lanes from `lane`."""
    sums, start, first = no_classes(), runs.start, lane * rows.centre.shape[1]
    for run in range(runs.first, runs.stop):
        second, both = fill_block(0), fill_block(0)
        for at in range(start, site.run_stop[index(run)]):
            place = first + site.entries.row[index(at)] * LANES
            centre, trust = (
                load_block(rows.centre, place),
                fill_block(site.entries.weight[index(at)]),
            )
            if vague:
                spread = load_block(rows.spread, place)
                trust = trust * (1 - spread * spread)
            second = second + where(centre > low, where(centre <= high, trust, 0), 0)
            both = both + trust
        sums, start = add_class(sums, second, both), site.run_stop[index(run)]
    return sums


@inline
def _two_rows(site: Site, runs: Runs, state: Array) -> tuple[int, int]:
    """Random rows of two different classes."""
    n_runs = runs.stop - runs.first
    one = below(state, n_runs)
    other = one + 1 + below(state, n_runs - 1)
    other -= n_runs * (other >= n_runs)
    return _row_of(site, runs, one, state), _row_of(site, runs, other, state)


@inline
def _row_of(site: Site, runs: Runs, run: int, state: Array) -> Number:
    start = site.run_stop[index(runs.first + run - 1)] if run else runs.start
    at = start + below(state, site.run_stop[index(runs.first + run)] - start)
    return i64(site.entries.row[index(at)])


@inline
def screen(
    site: Site, runs: Runs, rows: Features, layout: Layout, effort: Effort, scratch: Scratch
) -> Choice:
    """The best of about `effort.candidates` random tests, and of more if those do not split."""
    n_blocks = len(layout.blocks)
    turn = below(scratch.state, n_blocks)
    best, tried = Choice(f32(NO_SPLIT), 0, f32(0)), f32(0)
    for attempt in range(4 * n_blocks + 4 + int(effort.candidates) // 4):
        block = layout.blocks[turn]
        lane = block * LANES
        first = lane * rows.centre.shape[1]
        one, other = _two_rows(site, runs, scratch.state)
        a, b = (
            load_block(rows.centre, first + one * LANES),
            load_block(rows.centre, first + other * LANES),
        )
        along = _noise(scratch)
        # Where the two rows agree, the nudge decides on which side of their value the cut falls.
        cut = a + along * (b - a) + (along - f32(0.5)) * f32(4e-6)
        is_level = load_block(layout.is_level, lane)
        low = where(is_level, a - 0.5, cut)
        high = where(is_level, a + 0.5, 1e30)
        sums = screen_block(site, runs, rows, lane, layout.vague_block[block], low, high)
        drawn = _noise(scratch) <= (effort.lane_chance if attempt < 2 * n_blocks + 2 else f32(1))
        gains = only(drawn, gains_of(sums, effort.least_leaf))
        winner = argmax(gains * (1 + along * f32(1e-5)))  # ties fall at random
        if pick(gains, winner) > best.gain:
            best = Choice(pick(gains, winner), lane + winner, pick(low, winner))
        tried += effort.lane_chance * f32(LANES)
        if tried >= effort.candidates and best.gain > f32(NO_SPLIT):
            break
        turn = turn + 1 if turn + 1 < n_blocks else 0
    return best


@inline
def find_split(
    test: Record,
    site: Site,
    runs: Runs,
    rows: Features,
    layout: Layout,
    effort: Effort,
    scratch: Scratch,
) -> int:
    """Write the node's test, but for its feature and child. Returns its lane, or -1 for none."""
    stop = site.run_stop[index(runs.stop - 1)]
    sample = runs
    if stop - runs.start > 1.5 * effort.search_rows:
        sample = thin(site, runs, stop, effort.search_rows, scratch.state)
    best = screen(site, sample, rows, layout, effort, scratch)
    if best.gain <= f32(NO_SPLIT):
        return -1
    lane, to_beat = -1, best.gain * f32(0.999)
    is_level = layout.is_level[best.lane] > 0
    n_many = len(layout.many_levels)
    # Subsets are sought in all the node's rows, since a sample would miss levels: first for the
    # columns that screening is blind to, then for the winner, and last the level that won alone.
    for turn in range(n_many + 2 * is_level):
        if turn < n_many:
            if uniform(scratch.state) * len(layout.blocks) * LANES > effort.candidates:
                continue
        elif turn == n_many:
            if rows.n_levels[best.lane] <= 3 or stop - runs.start < effort.refine_rows:
                continue
        elif lane >= 0:
            break
        rival = layout.many_levels[turn] if turn < n_many else best.lane
        single = int(best.cut + f32(0.5)) if turn > n_many else -1
        among = sample if 4 * rows.n_levels[rival] <= effort.search_rows else runs
        bar = to_beat if single < 0 else f32(NO_SPLIT / 2)
        count = gather_lane(site, among, rows, rival, scratch)
        gain = shape_subset(test, site, among, scratch, count, single, bar, effort.least_leaf)
        if gain > bar:
            lane, to_beat = rival, gain
    if lane >= 0 or is_level:
        return lane
    count = gather_lane(site, sample, rows, best.lane, scratch)
    cut = best.cut
    if count >= effort.refine_rows:
        refined = best_cut(site, sample, scratch, cuts_across(scratch, count), effort.least_leaf)
        cut = refined.cut if refined.gain > best.gain else cut
    shape_ramp(test, scratch, count, cut, effort.fuzziness)
    return best.lane
