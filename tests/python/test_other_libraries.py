"""Arrays that pass through DLPack. CuPy's, PyTorch's and JAX's are tried where they are installed."""

import os
import sys

import numpy as np
import pytest
import tally

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Plain:
    """The least that a library can be. This module is its namespace."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return sys.modules[__name__]

    def __setitem__(self, index, value):
        self.array[index] = value.array


def from_dlpack(array):
    return Plain(np.from_dlpack(array))


@pytest.fixture(params=["plain", "cupy", "torch", "jax"])
def library(request):
    """Its name, and functions that make its arrays and read them."""
    if request.param == "plain":
        return request.param, lambda x: Plain(x.copy()), lambda x: x.array
    module = pytest.importorskip(request.param)
    if request.param == "cupy":
        return request.param, module.asarray, module.asnumpy
    if request.param == "torch":
        device = "cuda" if tally.backend == "Cuda" else "cpu"
        return request.param, lambda x: module.tensor(x, device=device), lambda x: x.cpu().numpy()
    return request.param, module.device_put, np.asarray


def smooth(x, weight):
    for _ in range(20):
        x = x + weight * (np.roll(x, 1, 0) - x)
    return x, x.sum(), np.exp(1j * x), x > 3


def test_arrays_come_back_in_their_own_library(library):
    _, place, read = library
    fast = tally.jit(smooth)
    for scale in (1, 2):
        x = np.arange(12, dtype=np.float32).reshape(3, 4) * scale
        given = place(x)
        got, expected = fast(given, 0.1), smooth(x, 0.1)
        assert type(got[0]) is type(given) and type(got[1]) is np.float32
        assert got[1] == pytest.approx(expected[1], rel=1e-5)
        for k in (0, 2, 3):
            assert read(got[k]).dtype == expected[k].dtype
            np.testing.assert_allclose(read(got[k]), expected[k], atol=1e-4)
    assert fast.plans == 1


def double(x):
    x[1:] *= 2


def test_an_update_reaches_the_callers_array(library):
    name, place, read = library
    x = place(np.ones(3, np.float32))
    if name == "jax":
        with pytest.raises(tally.Unsupported, match="read-only"):
            tally.jit(double)(x)
    else:
        tally.jit(double)(x)
        assert read(x).tolist() == [1, 2, 2]


def test_strides_and_narrow_types_are_kept(library):
    name, place, read = library
    x = np.arange(24, dtype=np.uint8).reshape(4, 6)
    if name == "plain":
        got = tally.jit(lambda a: a.sum(0, dtype=int))(Plain(x.T[1::2]))
        assert read(got).tolist() == x.T[1::2].sum(0).tolist()
    else:
        got = read(tally.jit(lambda a: (a * 20)[a[:, 0] > 2])(place(x).T[1::2]))
        assert got.dtype == np.uint8 and got.tolist() == (x.T[3::2] * 20).tolist()
