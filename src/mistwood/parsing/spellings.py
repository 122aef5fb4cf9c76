"""When two spellings are one level."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from unicodedata import normalize

from mistwood.errors import notify

_SHORT_WORDS = frozenset(["no", "ok", "on", "up"])
_EXAMPLES = 3


def squeeze(text: str) -> str:
    """Drop outer white space, make each inner run one space, and join accents to their letters."""
    return normalize("NFC", " ".join(text.split()))


def differ_only_in_style(spellings: Collection[str], merge_case: bool | None) -> bool:
    """Whether spellings that differ in case are one word, and not codes like `Aa` or `hId`."""
    if merge_case is not None:
        return merge_case
    word = next(iter(spellings)).casefold()
    letters = [letter for letter in word if letter.isalpha()]
    if (len(letters) < 3 or len(set(letters)) == 1) and word not in _SHORT_WORDS:
        return False
    return all(s in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in spellings)


def merge_spellings(
    name: str, counts: Mapping[str, int], merge_case: bool | None = None
) -> dict[str, str]:
    """Map each spelling to its level, the commonest of those it merges with, and tell the user."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for spelling in counts:
        groups[squeeze(spelling).casefold()].append(spelling)
    level_of = {spelling: squeeze(spelling) for spelling in counts}
    merged, apart = [], []
    for group in (sorted(group) for group in groups.values() if len(group) > 1):
        cases: Counter[str] = Counter()
        for spelling in group:
            cases[level_of[spelling]] += counts[spelling]
        if len(cases) == 1 or differ_only_in_style(cases, merge_case):
            level_of |= dict.fromkeys(group, cases.most_common(1)[0][0])
            merged.append(f"{', '.join(map(repr, group))} as {level_of[group[0]]!r}")
        elif merge_case is None:
            apart.append(", ".join(map(repr, cases)))
    if merged:
        notify(f"Column {name!r}: read {_some(merged)}.")
    if apart:
        notify(
            f"Column {name!r}: kept {_some(apart)} apart, since case can matter in a code. To "
            'merge them, spell them alike or declare the column with "merge_case": true.'
        )
    return level_of


def _some(examples: list[str]) -> str:
    more = f" (and {len(examples) - _EXAMPLES} more)" if len(examples) > _EXAMPLES else ""
    return "; ".join(sorted(examples)[:_EXAMPLES]) + more
