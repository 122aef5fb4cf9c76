"""The default forest's search for a two-way split.

One pass over a node's rows scores sixteen candidate tests at once, one in each lane. First the
lanes hold different features, each with a cut between two rows of different classes. Then they all
hold the winning feature, with cuts across its range. A large node is searched on a sample.
"""

import math
from typing import NamedTuple

from mistwood.trees.building import BRANCHES, TALLIES, Runs, Site
from mistwood.trees.jit import Array, Number, Record, below, f32, i64, index, inline, uniform
from mistwood.trees.lanes import (
    LANES,
    PACK,
    STEPS,
    Lanes,
    argmax,
    fill,
    fill_block,
    gather,
    highest,
    load,
    load_block,
    maximum,
    minimum,
    pick,
    store,
    total,
    where,
)
from mistwood.trees.layout import RAMP, SUBSET, Features
from mistwood.trees.routing import pack_weights, put

NO_SPLIT = -1e30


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


class Scratch(NamedTuple):
    state: Array  # of the tree's random stream
    noise: Array  # uniform numbers, read sixteen at a time from a random place
    value: Array  # per entry of the node: the feature under study
    trust: Array  # the entry's weight, less what its cell leaves in doubt
    level_weight: Array  # levels × (all classes, the chosen class); zero between uses
    present: Array


class Choice(NamedTuple):
    gain: float
    lane: int
    cut: float


class Gini(NamedTuple):
    """Sums over classes, per lane: of the weight on each side, and of its square."""

    second: Lanes
    both: Lanes
    first_squares: Lanes
    second_squares: Lanes
    both_squares: Lanes


@inline
def _no_classes() -> Gini:
    return Gini(fill_block(0), fill_block(0), fill_block(0), fill_block(0), fill_block(0))


@inline
def _add_class(sums: Gini, second: Lanes, both: Lanes) -> Gini:
    first = both - second
    return Gini(
        sums.second + second,
        sums.both + both,
        sums.first_squares + first * first,
        sums.second_squares + second * second,
        sums.both_squares + both * both,
    )


@inline
def gains_of(sums: Gini, least_leaf: float) -> Lanes:
    """The fall in weighted Gini impurity, or NO_SPLIT where a side is too light."""
    first, tiny = sums.both - sums.second, f32(1e-20)
    gain = (
        sums.first_squares / (first + tiny)
        + sums.second_squares / (sums.second + tiny)
        - sums.both_squares / (sums.both + tiny)
    )
    return _only(minimum(first, sums.second) > least_leaf, gain)


@inline
def _only(allowed: Lanes, gain: Lanes) -> Lanes:
    return where(allowed, gain, NO_SPLIT)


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
    sums, start, width = _no_classes(), runs.start, rows.centre.shape[1]
    for run in range(runs.first, runs.stop):
        second, both = fill_block(0), fill_block(0)
        for at in range(start, site.run_stop[index(run)]):
            place = site.entries.row[index(at)] * width + lane
            centre, trust = (
                load_block(rows.centre, place),
                fill_block(site.entries.weight[index(at)]),
            )
            if vague:
                spread = load_block(rows.spread, place)
                trust = trust * (1 - spread * spread)
            second = second + where(centre > low, where(centre <= high, trust, 0), 0)
            both = both + trust
        sums, start = _add_class(sums, second, both), site.run_stop[index(run)]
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
    width = rows.centre.shape[1]
    n_blocks = width // LANES
    block = below(scratch.state, n_blocks)
    best, tried = Choice(f32(NO_SPLIT), 0, f32(0)), f32(0)
    for attempt in range(4 * n_blocks + 4 + int(effort.candidates) // 4):
        lane = block * LANES
        one, other = _two_rows(site, runs, scratch.state)
        a, b = (
            load_block(rows.centre, one * width + lane),
            load_block(rows.centre, other * width + lane),
        )
        along = _noise(scratch)
        # Where the two rows agree, the nudge decides on which side of their value the cut falls.
        cut = a + along * (b - a) + (along - f32(0.5)) * f32(4e-6)
        is_level = load_block(layout.is_level, lane)
        low = where(is_level, a - 0.5, cut)
        high = where(is_level, a + 0.5, 1e30)
        sums = screen_block(site, runs, rows, lane, layout.vague_block[block], low, high)
        drawn = _noise(scratch) <= (effort.lane_chance if attempt < 2 * n_blocks + 2 else f32(1))
        gains = _only(drawn, gains_of(sums, effort.least_leaf))
        winner = argmax(gains * (1 + along * f32(1e-5)))  # ties fall at random
        if pick(gains, winner) > best.gain:
            best = Choice(pick(gains, winner), lane + winner, pick(low, winner))
        tried += total(drawn)
        if tried >= effort.candidates and best.gain > f32(NO_SPLIT):
            break
        block = block + 1 if block + 1 < n_blocks else 0
    return best


@inline
def gather_lane(site: Site, runs: Runs, rows: Features, lane: int, scratch: Scratch) -> Number:
    """Copy one lane of the node to `scratch.value` and `scratch.trust`. Returns the count."""
    stop, width = site.run_stop[index(runs.stop - 1)], rows.centre.shape[1]
    for at in range(runs.start, stop, PACK):
        trust = pack_weights(site.entries, at, stop)
        if rows.vague[lane]:
            spread = gather(rows.spread, lane, width, site.entries.row, at)
            trust = trust * (1 - spread * spread)
        store(
            scratch.value, at - runs.start, gather(rows.centre, lane, width, site.entries.row, at)
        )
        store(scratch.trust, at - runs.start, trust)
    return stop - runs.start


@inline
def best_cut(site: Site, runs: Runs, scratch: Scratch, cuts: Lanes, least_leaf: float) -> Choice:
    """The best of sixteen cuts on the gathered values."""
    sums, start = _no_classes(), 0
    for run in range(runs.first, runs.stop):
        second, both, stop = fill_block(0), f32(0), site.run_stop[index(run)] - runs.start
        for at in range(start, stop):
            second = second + where(
                fill_block(scratch.value[index(at)]) > cuts, scratch.trust[index(at)], 0
            )
            both += scratch.trust[index(at)]
        sums, start = _add_class(sums, second, fill_block(both)), stop
    gains = gains_of(sums, least_leaf)
    winner = argmax(gains)
    return Choice(pick(gains, winner), winner, pick(cuts, winner))


@inline
def _cuts_across(scratch: Scratch, count: int) -> Lanes:
    lows, highs = fill(1e30), fill(-1e30)
    for at in range(0, count, PACK):
        value, known = load(scratch.value, at), load(scratch.trust, at) > 0
        lows, highs = (
            where(known, minimum(lows, value), lows),
            where(known, maximum(highs, value), highs),
        )
    low, high = -highest(0 - lows), highest(highs)
    return low + (load_block(STEPS, 0) + f32(uniform(scratch.state))) * ((high - low) / f32(LANES))


@inline
def shape_ramp(test: Record, scratch: Scratch, count: int, cut: float, fuzziness: float) -> None:
    """Make `test` a ramp in the middle of the gap around `cut`, among the gathered values."""
    unders, overs = fill(-1e30), fill(1e30)
    weights = seconds = moments = squared = fill(0)
    for at in range(0, count, PACK):
        value, trust = load(scratch.value, at), load(scratch.trust, at)
        above, offset = where(value > cut, trust, 0), value - cut
        unders = maximum(unders, where(trust - above, value, -1e30))
        overs = minimum(overs, where(above, value, 1e30))
        weights, seconds = weights + trust, seconds + above
        moments, squared = moments + trust * offset, squared + trust * offset * offset
    under, over, weight = highest(unders), -highest(0 - overs), total(weights)
    second, moment, squares = total(seconds), total(moments), total(squared)
    scale = math.sqrt(max(squares / weight - (moment / weight) ** 2, f32(1e-12)))
    middle = under + f32(0.5) * (over - under)
    test.kind, test.cut, test.share = RAMP, middle if middle < over else under, second / weight
    test.scale, test.half_width = scale, fuzziness * scale
    test.first_branch = test.stop_branch = 0


@inline
def _tally_levels(site: Site, runs: Runs, scratch: Scratch, chosen: int) -> int:
    """Weigh the gathered levels into `scratch.level_weight`, and list them in `scratch.present`."""
    n_present, start = 0, 0
    for run in range(runs.first, runs.stop):
        stop = site.run_stop[index(run)] - runs.start
        for at in range(start, stop):
            if scratch.trust[index(at)] > 0:
                level = index(int(scratch.value[index(at)]))
                scratch.present[index(n_present)] = level
                n_present += scratch.level_weight[level, 0] == 0
                scratch.level_weight[level, 0] += scratch.trust[index(at)]
                scratch.level_weight[level, 1] += scratch.trust[index(at)] * f32(run == chosen)
        start = stop
    return n_present


@inline
def _rate_levels(scratch: Scratch, n_present: int, single: int) -> None:
    """Replace each level's second weight by its rate of the chosen class, drawn toward the mean.

    If `single` is a level, it gets the rate 1 and all others 0.
    """
    weight = chosen = f32(0)
    for at in range(n_present):
        weight += scratch.level_weight[scratch.present[at], 0]
        chosen += scratch.level_weight[scratch.present[at], 1]
    for at in range(n_present):
        level = scratch.present[at]
        rate = (scratch.level_weight[level, 1] + chosen / weight) / (
            scratch.level_weight[level, 0] + f32(1)
        )
        scratch.level_weight[level, 1] = rate if single < 0 else f32(level == single)


@inline
def shape_subset(
    test: Record,
    site: Site,
    runs: Runs,
    scratch: Scratch,
    count: int,
    single: int,
    to_beat: float,
    least_leaf: float,
) -> Number:
    """Make `test` a split of the gathered levels, if it gains more than `to_beat`.

    Levels are ordered by the rate of a random class, or the level `single` is set against the rest.
    Returns the gain, less what that many levels would gain by chance. The branches are written
    after the tree's last, without being counted.
    """
    chosen = runs.first + below(scratch.state, runs.stop - runs.first)
    n_present = _tally_levels(site, runs, scratch, chosen)
    _rate_levels(scratch, n_present, single)
    weight = squares = f32(0)
    for at in range(count):
        trust = scratch.trust[at]
        level = int(scratch.value[at]) if trust > 0 else 0
        scratch.value[at] = scratch.level_weight[index(level), 1]
        weight, squares = weight + trust, squares + trust * trust
    choice = best_cut(site, runs, scratch, _cuts_across(scratch, count), least_leaf)
    by_chance = f32(0.3) * f32(n_present - 2) * squares / weight if single < 0 else f32(0)
    gain = choice.gain - by_chance if n_present > 1 else f32(NO_SPLIT)
    first, second = site.used[BRANCHES], f32(0)
    for at in range(n_present):
        level = scratch.present[at]
        if gain > to_beat:
            child = scratch.level_weight[level, 1] > choice.cut
            site.tree.branches[first + at].level = level
            site.tree.branches[first + at].child = child
            second += scratch.level_weight[level, 0] * f32(child)
        scratch.level_weight[level, 0] = scratch.level_weight[level, 1] = 0
    if gain > to_beat:
        test.kind, test.share = SUBSET, min(second / weight, f32(1))
        test.first_branch, test.stop_branch = first, first + n_present
        test.cut = test.half_width = test.scale = 0
    return gain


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
            if uniform(scratch.state) * len(layout.feature) > effort.candidates * 0.5:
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
        refined = best_cut(site, sample, scratch, _cuts_across(scratch, count), effort.least_leaf)
        cut = refined.cut if refined.gain > best.gain else cut
    shape_ramp(test, scratch, count, cut, effort.fuzziness)
    return best.lane
