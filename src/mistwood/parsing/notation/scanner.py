"""Kernels that find the templates of many texts and read the numbers in them.

The texts come end to end as UTF-8, each closed by a zero byte.
"""

import numpy as np

from mistwood.arrays import Array, Bools, Floats, Indices
from mistwood.kernels.jit import Number, i64, inline, kernel, u64
from mistwood.parsing.notation.grammar import TO_TEMPLATE

_ZERO, _POINT, _SPACE = b"0. "
_TEMPLATE = np.frombuffer(TO_TEMPLATE, np.uint8)
_IN_FLOAT = np.isin(np.arange(256), list(b"0123456789+-eEinftyINFTY"))
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@kernel
def code_templates(
    text: Array, starts: Indices, codes: Indices, first_rows: Indices, slots: Array
) -> int:
    """Fill in where each text starts, its template's code, and each template's first text.

    `slots` is a hash table of -1 whose size is a power of two. Returns the number of templates.
    """
    n_templates, at, mask = 0, u64(0), u64(len(slots) - 1)
    for row in range(len(codes)):
        start, digest = at, u64(0)
        while text[at]:
            digest = digest * u64(31) + _TEMPLATE[text[at]]
            at += u64(1)
        at += u64(1)
        starts[row], slot = start, ((digest * _HASH_FACTOR) >> u64(32)) & mask
        while slots[slot] >= 0 and not _alike(text, u64(starts[slots[slot]]), start, at - start):
            slot = (slot + u64(1)) & mask
        if slots[slot] < 0:
            slots[slot], first_rows[n_templates], codes[row] = row, row, n_templates
            n_templates += 1
        codes[row] = codes[slots[slot]]
    return n_templates


@inline
def _alike(text: Array, earlier: Number, later: Number, length: Number) -> bool:
    differences = 0
    for at in range(length):
        differences |= _TEMPLATE[text[earlier + u64(at)]] ^ _TEMPLATE[text[later + u64(at)]]
    return differences == 0


@kernel
def read_numerals(
    text: Array,
    starts: Indices,
    codes: Indices,
    numerals: Array,
    numbers: Floats,
    is_own: Bools,
    copied: Array,
    copied_rows: Indices,
) -> tuple[int, int]:
    """Read one number of each text, where the record of its template in `numerals` says.

    A number that one division cannot round correctly gets only its factor, and its digits go to
    `copied`. Returns how many bytes and rows were copied.
    """
    n_bytes = n_rows = 0
    for row in range(len(codes)):
        numeral = numerals[codes[row]]
        start, stop = starts[row] + numeral.start, starts[row] + numeral.stop
        if numeral.is_grouped and text[start] == _ZERO:  # `0,123` has no thousands
            is_own[row] = True
        if numeral.divisor:
            whole = 0
            for at in range(start, stop):
                digit = i64(text[u64(at)]) - _ZERO
                whole = whole * 10 + digit if 0 <= digit <= 9 else whole
            numbers[row] = numeral.factor * (whole / numeral.divisor)
            continue
        for at in range(start, stop):
            if text[at] == numeral.decimal or _IN_FLOAT[text[at]]:
                copied[n_bytes] = _POINT if text[at] == numeral.decimal else text[at]
                n_bytes += 1
        numbers[row], copied[n_bytes], copied_rows[n_rows] = numeral.factor, _SPACE, row
        n_bytes, n_rows = n_bytes + 1, n_rows + 1
    return n_bytes, n_rows
