"""The arrays that models return."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float32]


def unit_rows(vectors: ArrayLike) -> Floats:
    rows = np.asarray(vectors, np.float32)
    unit: Floats = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.float32(1e-12))
    return unit
