"""Cells and labels that name several levels: `{red, white}` and `{0.7/red, 0.3/white}`."""

import re
from typing import NamedTuple

import numpy as np

from mistwood.arrays import Bools, Floats, Indices
from mistwood.cells.labels import LevelShares

BAD_WEIGHTS = "needs weights that are not negative, and at least one above 0."
_WEIGHT = re.compile(r"\s*(-?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE]-?[0-9]+)?)\s*/")


class SetMembers(NamedTuple):
    """The levels that texts name: one entry for each, with the index of its text."""

    owner: Indices  # (n_entries,)
    names: list[str]
    weight: Floats  # (n_entries,)


def is_set(text: str) -> bool:
    """Whether a text is written in braces."""
    return "{" in text and text.lstrip().startswith("{") and text.rstrip().endswith("}")


def write_set(names: list[str], shares: Floats) -> str:
    """In braces, with weights unless they are equal."""
    if shares.min() < shares.max():
        names = [f"{share:.2g}/{name}" for name, share in zip(names, shares, strict=True)]
    return "{" + ", ".join(names) + "}"


def split_sets(texts: list[str], sets: list[bool]) -> SetMembers:
    """The members of the texts marked as sets. Any other text is its own only member."""
    marked = np.array(sets, bool)
    single = np.flatnonzero(~marked)
    names = [texts[at] for at in single.tolist()]
    if len(single) == len(texts):
        return SetMembers(single, names, np.ones(len(single)))
    owners, weights = single.tolist(), [1.0] * len(single)
    for owner in np.flatnonzero(marked).tolist():
        for member in texts[owner].strip()[1:-1].split(","):
            weight = _WEIGHT.match(member)
            owners.append(owner)
            names.append(member[weight.end() if weight else 0 :].strip())
            weights.append(float(weight[1]) if weight else 1.0)
    return SetMembers(np.array(owners, np.int64), names, np.array(weights))


def badly_weighted(members: SetMembers, n_texts: int) -> Bools:
    """Which texts have weights that cannot be made into shares."""
    total = np.bincount(members.owner, members.weight, n_texts)
    negative = np.bincount(members.owner, members.weight < 0, n_texts) > 0
    return np.asarray(negative | (total <= 0) | np.isinf(total))


def to_shares(members: SetMembers, level: Indices) -> LevelShares:
    """Add up each text's weights by level, leaving out members whose level is negative."""
    kept = (level >= 0) & (members.weight > 0)
    width = int(level.max(initial=0)) + 1
    pairs, pair = np.unique(members.owner[kept] * width + level[kept], return_inverse=True)
    owner, weight = pairs // width, np.bincount(pair, members.weight[kept])
    return LevelShares(owner, pairs % width, weight / np.bincount(owner, weight)[owner])


def heaviest(shares: LevelShares, n_texts: int) -> Indices:
    """The level with the largest share in each text (the first on a tie), or -1 if it has none."""
    order = np.lexsort((-shares.share, shares.owner))
    owners, first = np.unique(shares.owner[order], return_index=True)
    best = np.full(n_texts, -1, np.int64)
    best[owners] = shares.level[order[first]]
    return best
