"""Random numbers for kernels, from hashes, so that no thread shares a state."""

from typing import Any

from mistwood.arrays import Array
from mistwood.kernels.jit import Number, i64, inline, u64


@inline
def uniform(state: Array) -> Number:
    """The next number in [0, 1) of a SplitMix64 stream. Advances `state[0]`."""
    state[0] += u64(0x9E3779B97F4A7C15)
    return hash_uniform(state[0])


@inline
def mix(key: Any) -> Any:
    """64 bits that look random and depend only on `key`."""
    bits = u64(key)
    bits = (bits ^ (bits >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> u64(27))) * u64(0x94D049BB133111EB)
    return bits ^ (bits >> u64(31))


@inline
def hash_uniform(key: Any) -> Any:
    """A number in [0, 1), exact as a float32, that looks random and depends only on `key`."""
    return i64(mix(key) >> u64(40)) / 2.0**24


@inline
def randint(state: Array, bound: int) -> int:
    """A random integer in `range(bound)`."""
    return int(uniform(state) * bound)
