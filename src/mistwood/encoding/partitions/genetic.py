"""The genetic search that decides which proposed cuts stay, and how wide their ramps are.

A genome has two genes per cut: whether it is on, and its half-width as a share of the widest
allowed, which is half the gap to the nearer neighbour that is on. Fitness is fuzzy information
gain with each row held out in turn, since the plain gain always prefers more cuts and no ramps.
"""

import math
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Array, Floats
from mistwood.encoding.partitions.cut_points import SortedColumn, cut_values
from mistwood.kernels.jit import Number, inline, kernel
from mistwood.kernels.random import randint, uniform

BINS = 32  # rows are pooled in about this many stretches, and more where a cut falls inside one
POPULATION = 10
OFFSPRING = 50
PRIOR = 1.0  # rows' worth of the column's class shares that each set starts with
# The tree chose its cuts on these same rows, which flatters a sharp one. So a cut is charged this
# many nats per unit of width gene below FREE_WIDTH, and credited as much above it.
SHARPNESS_COST = 4.0
FREE_WIDTH = 0.75


class GeneticSearch(NamedTuple):
    """A pooled column, its rising cuts, and buffers to work in."""

    value: Floats  # (n_bins,)
    counts: Floats  # (n_bins, n_classes + 1), with their total last
    prior: Floats  # (n_classes,)
    cuts: Floats  # (n_cuts + 2,), between the column's lowest and highest values
    ramps: Floats  # (n_cuts, 2): start and end
    member: Floats  # (n_bins, 2): a bin's first set, and its membership in the next
    sets: Floats  # (n_cuts + 2, n_classes + 1)


@inline
def lay_ramps(genome: Array, cuts: Array, ramps: Array) -> Number:
    """Write the ramps of the cuts that are on, and return how many they are."""
    count, previous = 0, cuts[0]
    for gene in range(len(genome)):
        if genome[gene, 0]:
            following = gene + 1
            while following < len(genome) and not genome[following, 0]:
                following += 1
            cut = cuts[gene + 1]
            half = genome[gene, 1] * min(cut / 2 - previous / 2, cuts[following + 1] / 2 - cut / 2)
            ramps[count, 0] = max(cut - half, ramps[count - 1, 1]) if count else cut - half
            ramps[count, 1], count, previous = cut + half, count + 1, cut
    return count


@inline
def _fill_sets(search: GeneticSearch, n_ramps: int) -> None:
    n_classes, ramp = len(search.prior), 0
    for at in range(n_ramps + 2):
        for label in range(n_classes):
            search.sets[at, label] = PRIOR * search.prior[label]
        search.sets[at, n_classes] = PRIOR
    for at in range(len(search.value)):
        value = search.value[at]
        while ramp < n_ramps and value > search.ramps[ramp, 1]:
            ramp += 1
        second = 0.0
        if ramp < n_ramps and value > search.ramps[ramp, 0]:
            start, end = search.ramps[ramp, 0], search.ramps[ramp, 1]
            second = (value - start) / (end - start)
        search.member[at, 0], search.member[at, 1] = ramp, second
        for label in range(n_classes + 1):
            search.sets[ramp, label] += (1 - second) * search.counts[at, label]
            search.sets[ramp + 1, label] += second * search.counts[at, label]


@inline
def fitness(genome: Array, search: GeneticSearch) -> Number:
    """The log-likelihood of each row's class under the sets' class shares, without that row."""
    n_ramps, n_classes = lay_ramps(genome, search.cuts, search.ramps), len(search.prior)
    _fill_sets(search, n_ramps)
    likelihood = 0.0
    for at in range(len(search.value)):
        first, second = int(search.member[at, 0]), search.member[at, 1]
        for label in range(n_classes):
            count = search.counts[at, label]
            if count > 0:
                chance = 0.0
                for side in range(1 + (second > 0)):
                    share = second if side else 1 - second
                    own, totals = share * min(count, 1.0), search.sets[first + side]
                    chance += share * (totals[label] - own) / (totals[n_classes] - own)
                likelihood += count * math.log(max(chance, 1e-300))
    for gene in range(len(genome)):
        likelihood -= genome[gene, 0] * (SHARPNESS_COST * (FREE_WIDTH - genome[gene, 1]))
    return likelihood if n_ramps else -math.inf


@inline
def _tournament(scores: Array, state: Array) -> int:
    one, other = randint(state, POPULATION), randint(state, POPULATION)
    return one if scores[one] > scores[other] else other


@inline
def _breed(genomes: Array, scores: Array, state: Array, child: Array) -> None:
    mother, father = _tournament(scores, state), _tournament(scores, state)
    for gene in range(len(child)):
        parent = mother if uniform(state) < 0.5 else father
        child[gene, 0], child[gene, 1] = genomes[parent, gene, 0], genomes[parent, gene, 1]
        if uniform(state) * len(child) < 0.8:
            child[gene, 0] = 1 - child[gene, 0]
        if uniform(state) < 0.3:
            child[gene, 1] = min(max(child[gene, 1] + uniform(state) - 0.5, 0.0), 1.0)


@kernel
def evolve(search: GeneticSearch, turn: Array, genomes: Array, scores: Array, state: Array) -> int:
    """Leave the fittest genome's ramps in `search.ramps`, and return how many they are.

    `turn` says when the tree made each cut: the first genomes are its stages of growth. Each child
    is bred in the last place of `genomes`, and replaces the least fit if it is fitter.
    """
    child, n_cuts, best = genomes[POPULATION], len(turn), 0
    for trial in range(POPULATION + OFFSPRING):
        worst = min(trial, POPULATION - 1)
        if trial < POPULATION:
            for gene in range(n_cuts):
                child[gene, 0] = turn[gene] * (POPULATION // 2 - 1) <= trial // 2 * (n_cuts - 1)
                child[gene, 1] = 0.0 if trial % 4 == 3 else 1.0 if trial % 2 == 0 else 0.5
        else:
            _breed(genomes, scores, state, child)
            for member in range(POPULATION):
                worst = member if scores[member] < scores[worst] else worst
        score = fitness(child, search)
        if score > scores[worst]:
            scores[worst], best = score, worst if score > scores[best] else best
            for gene in range(n_cuts):
                genomes[worst, gene, 0], genomes[worst, gene, 1] = child[gene, 0], child[gene, 1]
    return int(lay_ramps(genomes[best], search.cuts, search.ramps))


def pool(column: SortedColumn, places: Array, n_classes: int) -> GeneticSearch:
    """Pool the rows into bins that no cut and no run of equal values straddles."""
    value, passed = column.value, np.cumsum(column.weight)
    starts = np.flatnonzero(value[1:] > value[:-1]) + 1
    stretch = (passed[starts - 1] * BINS / passed[-1]).astype(np.int64)
    starts = np.union1d(starts[np.diff(stretch, prepend=0) > 0], np.append(places, 0))
    stops = np.append(starts[1:], len(value))
    cell = np.repeat(np.arange(len(starts)) * n_classes, stops - starts) + column.label
    counts = np.bincount(cell, column.weight, len(starts) * n_classes).reshape(-1, n_classes)
    return GeneticSearch(
        value[starts] / 2 + value[stops - 1] / 2,
        np.column_stack([counts, counts.sum(axis=1)]),
        counts.sum(axis=0) / passed[-1],
        np.concatenate([value[:1], cut_values(column, places), value[-1:]]),
        np.empty((len(places), 2)),
        np.empty((len(starts), 2)),
        np.empty((len(places) + 2, n_classes + 1)),
    )


def search_ramps(column: SortedColumn, proposed: Array, n_classes: int, seed: int) -> Array:
    """Ramps × (start, end), from the places that the tree proposed, in its order."""
    turn = np.argsort(proposed)
    search = pool(column, proposed[turn], n_classes)
    genomes, scores = np.empty((POPULATION + 1, len(turn), 2)), np.full(POPULATION, -np.inf)
    return search.ramps[: evolve(search, turn, genomes, scores, np.array([seed], np.uint64))]
