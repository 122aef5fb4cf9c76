"""Array types, by dtype. A field gives its shape in a comment, such as `(n_rows, n_classes)`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Hashes = NDArray[np.uint64]
Indices = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Records = NDArray[Any]  # of a structured dtype, which the field's comment names
Rows32 = NDArray[np.uint32]
