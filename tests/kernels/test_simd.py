import numba
import numpy as np

from mistwood.kernels import simd


@numba.njit
def pack_positive(values, packed):
    pack = simd.load(values, 0)
    chosen = simd.positive(pack)
    simd.store(packed, 0, simd.to_front(pack, chosen))
    return simd.count_bits(chosen)


@numba.njit
def arithmetic(a, b, table, rows, out):
    x, y = simd.load_block(a, 0), simd.load_block(b, 0)
    simd.store(out, 0, simd.where(x > y, simd.sqrt(x * x + 1), 2 - y / x))
    simd.store(out, 16, simd.minimum(x, y) + simd.maximum(x, 0.5) * (x <= y))
    simd.store(out, 32, simd.gather(table, 2, 3, rows, 1))
    return simd.total(x), simd.highest(x), simd.argmax(x), simd.pick(y, 5)


def test_every_choice_of_lanes_is_packed_in_order():
    for bits in range(256):
        values = np.arange(1, 9, dtype=np.float32) * [bits >> lane & 1 for lane in range(8)]
        packed = np.empty(8, np.float32)
        count = pack_positive(values.astype(np.float32), packed)
        assert packed[:count].tolist() == values[values > 0].tolist()


def test_lanes_compute_what_numpy_does():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 16)).astype(np.float32)
    table, rows = rng.normal(size=(20, 3)).astype(np.float32), rng.integers(20, size=9, dtype="u4")
    out = np.empty(40, np.float32)
    summary = arithmetic(a, b, table, rows, out)
    np.testing.assert_array_equal(out[:16], np.where(a > b, np.sqrt(a * a + 1), 2 - b / a))
    np.testing.assert_array_equal(out[16:32], np.minimum(a, b) + np.maximum(a, 0.5) * (a <= b))
    np.testing.assert_array_equal(out[32:], table[rows[1:], 2])
    np.testing.assert_allclose(summary, [a.sum(), a.max(), a.argmax(), b[5]], rtol=1e-5)
