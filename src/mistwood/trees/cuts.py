"""One feature of a node, up close: its best cut, and the ramp around that cut."""

import math
from typing import NamedTuple

from mistwood.trees.building import Runs, Site
from mistwood.trees.gini import add_class, gains_of, no_classes
from mistwood.trees.jit import Array, Number, Record, f32, index, inline, uniform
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
from mistwood.trees.layout import RAMP, Features
from mistwood.trees.routing import Column, pack_weights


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


@inline
def lane_column(rows: Features, lane: int) -> Column:
    within = lane & (LANES - 1)
    return Column((lane - within) * rows.centre.shape[1] + within, LANES, rows.vague[lane])


@inline
def gather_lane(site: Site, runs: Runs, rows: Features, lane: int, scratch: Scratch) -> Number:
    """Copy one lane of the node to `scratch.value` and `scratch.trust`. Returns the count."""
    stop, first = site.run_stop[index(runs.stop - 1)], lane_column(rows, lane).first
    for at in range(runs.start, stop, PACK):
        trust = pack_weights(site.entries, at, stop)
        if rows.vague[lane]:
            spread = gather(rows.spread, first, LANES, site.entries.row, at)
            trust = trust * (1 - spread * spread)
        store(
            scratch.value, at - runs.start, gather(rows.centre, first, LANES, site.entries.row, at)
        )
        store(scratch.trust, at - runs.start, trust)
    return stop - runs.start


@inline
def best_cut(site: Site, runs: Runs, scratch: Scratch, cuts: Lanes, least_leaf: float) -> Choice:
    """The best of sixteen cuts on the gathered values."""
    sums, start = no_classes(), 0
    for run in range(runs.first, runs.stop):
        second, both, stop = fill_block(0), f32(0), site.run_stop[index(run)] - runs.start
        for at in range(start, stop):
            second = second + where(
                fill_block(scratch.value[index(at)]) > cuts, scratch.trust[index(at)], 0
            )
            both += scratch.trust[index(at)]
        sums, start = add_class(sums, second, fill_block(both)), stop
    gains = gains_of(sums, least_leaf)
    winner = argmax(gains)
    return Choice(pick(gains, winner), winner, pick(cuts, winner))


@inline
def cuts_across(scratch: Scratch, count: int) -> Lanes:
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
def _shortened(width: float) -> Number:
    """Rounded to eight bits by Veltkamp's split. The rest is noise that a file cannot compress."""
    stretched = f32(width) * f32(2**16 + 1)
    return stretched - (stretched - f32(width))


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
    test.kind, test.cut = RAMP, middle if middle < over else under
    lesser = _shortened(min(second, weight - second) / weight)
    test.share = lesser if 2 * second < weight else f32(1) - lesser
    test.scale, test.half_width = _shortened(scale), _shortened(fuzziness * scale)
    test.first_branch = test.stop_branch = 0
