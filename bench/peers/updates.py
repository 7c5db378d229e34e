"""Updates of part of an array: in place for NumPy, and through `at` for JAX."""

import numpy as np

from peers.form import Array


def set_at(array: Array, part: tuple[slice, ...], values: Array) -> Array:
    if not isinstance(array, np.ndarray):
        return array.at[part].set(values)
    array[part] = values
    return array


def add_at(array: Array, part: tuple[slice, ...], values: Array) -> Array:
    if not isinstance(array, np.ndarray):
        return array.at[part].add(values)
    array[part] += values
    return array
