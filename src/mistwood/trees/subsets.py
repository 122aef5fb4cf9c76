"""The split of a categorical feature into two subsets of its levels."""

from mistwood.trees.building import BRANCHES, Runs, Site
from mistwood.trees.cuts import Scratch, best_cut, cuts_across
from mistwood.trees.gini import NO_SPLIT
from mistwood.trees.jit import Array, Number, Record, below, f32, index, inline
from mistwood.trees.layout import MASK_LEVELS, SUBSET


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
def _write_masks(test: Record, branches: Array) -> None:
    listed = second = 0
    for at in range(test.first_branch, test.stop_branch):
        bit = 1 << min(branches[at].level, MASK_LEVELS)
        listed, second = listed | bit, second | bit * branches[at].child
    fits = listed < 1 << MASK_LEVELS
    test.cut, test.half_width, test.scale = listed * fits, second * fits, 0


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
    choice = best_cut(site, runs, scratch, cuts_across(scratch, count), least_leaf)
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
        _write_masks(test, site.tree.branches)
    return gain
