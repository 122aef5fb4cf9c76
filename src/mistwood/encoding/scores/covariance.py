"""Sums of products of features. BLAS would start its own threads, and its bits depend on them."""

import numpy as np

from mistwood.arrays import Array
from mistwood.kernels.jit import kernel
from mistwood.kernels.simd import ROW_LANES, fill, load, total


@kernel
def _fill_products(features: Array, products: Array) -> None:
    n_rows = features.shape[1]
    for one in range(len(features)):
        for other in range(one + 1):
            sums, rest = fill(0), 0.0
            for at in range(0, n_rows - ROW_LANES + 1, ROW_LANES):
                sums = sums + load(features, one * n_rows + at) * load(
                    features, other * n_rows + at
                )
            for at in range(n_rows - n_rows % ROW_LANES, n_rows):
                rest += features[one, at] * features[other, at]
            products[one, other] = products[other, one] = total(sums) + rest


def cross_products(features: Array) -> Array:
    """`features @ features.T`, for features × rows."""
    products = np.empty((len(features), len(features)))
    _fill_products(np.array(features, np.float32, order="C"), products)
    return products
