"""The split of a categorical feature into two subsets of its levels."""

from mistwood.arrays import Array
from mistwood.constants import FOREST
from mistwood.kernels.jit import Number, Record, f32, inline, u64
from mistwood.kernels.random import randint
from mistwood.trees.builder import BRANCHES, ClassRuns, TreeBuffers
from mistwood.trees.layout import MASK_LEVELS, SUBSET
from mistwood.trees.ramp.criterion import NO_SPLIT
from mistwood.trees.ramp.cuts import SplitWorkspace, best_cut, cuts_across


@inline
def _weigh_levels(
    buffers: TreeBuffers, runs: ClassRuns, workspace: SplitWorkspace, chosen: int
) -> int:
    """Weigh the gathered levels into `level_weight`, and list them in `present`."""
    n_present, start = 0, 0
    for run in range(runs.first, runs.stop):
        stop = buffers.run_stop[u64(run)] - runs.start
        for at in range(start, stop):
            weight = workspace.effective_weight[u64(at)]
            if weight > 0:
                level = u64(int(workspace.value[u64(at)]))
                workspace.present[u64(n_present)] = level
                n_present += workspace.level_weight[level, 0] == 0
                workspace.level_weight[level, 0] += weight
                workspace.level_weight[level, 1] += weight * f32(run == chosen)
        start = stop
    return n_present


@inline
def _rate_levels(workspace: SplitWorkspace, n_present: int, single: int) -> None:
    """Replace each level's second weight by its rate of the chosen class, drawn toward the mean.

    If `single` is a level, it gets the rate 1 and all others 0.
    """
    weights, weight, chosen = workspace.level_weight, f32(0), f32(0)
    for at in range(n_present):
        weight += weights[workspace.present[at], 0]
        chosen += weights[workspace.present[at], 1]
    for at in range(n_present):
        level = workspace.present[at]
        rate = (weights[level, 1] + chosen / weight) / (weights[level, 0] + f32(1))
        weights[level, 1] = rate if single < 0 else f32(level == single)


@inline
def _write_masks(split: Record, branches: Array) -> None:
    listed = second = 0
    for at in range(split.first_branch, split.stop_branch):
        bit = 1 << min(branches[at].level, MASK_LEVELS)
        listed, second = listed | bit, second | bit * branches[at].child
    fits = listed < 1 << MASK_LEVELS
    split.cut, split.half_width, split.scale = listed * fits, second * fits, 0


@inline
def shape_subset(
    split: Record,
    buffers: TreeBuffers,
    runs: ClassRuns,
    workspace: SplitWorkspace,
    count: int,
    single: int,
    to_beat: float,
    min_leaf_weight: float,
) -> Number:
    """Make `split` a split of the gathered levels, if it gains more than `to_beat`.

    Levels are ordered by the rate of a random class, or the level `single` is set against the rest.
    Returns the gain, less what that many levels would gain by chance. The branches are written
    after the tree's last, without being counted.
    """
    chosen = runs.first + randint(workspace.state, runs.stop - runs.first)
    n_present = _weigh_levels(buffers, runs, workspace, chosen)
    _rate_levels(workspace, n_present, single)
    weight = squares = f32(0)
    for at in range(count):
        effective_weight = workspace.effective_weight[at]
        level = int(workspace.value[at]) if effective_weight > 0 else 0
        workspace.value[at] = workspace.level_weight[u64(level), 1]
        weight, squares = weight + effective_weight, squares + effective_weight * effective_weight
    choice = best_cut(buffers, runs, workspace, cuts_across(workspace, count), min_leaf_weight)
    freedom = f32(n_present - 2) if single < 0 else f32(0)
    by_chance = f32(FOREST.chance_gain) * freedom * squares / weight
    gain = choice.gain - by_chance if n_present > 1 else f32(NO_SPLIT)
    first, second = buffers.used[BRANCHES], f32(0)
    for at in range(n_present):
        level = workspace.present[at]
        if gain > to_beat:
            child = workspace.level_weight[level, 1] > choice.cut
            buffers.tree.branches[first + at].level = level
            buffers.tree.branches[first + at].child = child
            second += workspace.level_weight[level, 0] * f32(child)
        workspace.level_weight[level, 0] = workspace.level_weight[level, 1] = 0
    if gain > to_beat:
        split.kind, split.share = SUBSET, min(second / weight, f32(1))
        split.first_branch, split.stop_branch = first, first + n_present
        _write_masks(split, buffers.tree.branches)
    return gain
