"""A deck's random numbers, with the layout of Philox's counter."""

from typing import Any

import numpy as np


def philox(counter: list, key: list[int]) -> Any:
    """Philox4x32-10 on arrays of 32-bit words held in uint64."""
    c, mask, shift = (
        np.broadcast_arrays(*(np.asarray(word, np.uint64) for word in counter)),
        np.uint64(0xFFFFFFFF),
        np.uint64(32),
    )
    for _ in range(10):
        p, q = c[0] * np.uint64(0xD2511F53), c[2] * np.uint64(0xCD9E8D57)
        c = [
            (q >> shift) ^ c[1] ^ np.uint64(key[0]),
            q & mask,
            (p >> shift) ^ c[3] ^ np.uint64(key[1]),
            p & mask,
        ]
        key = [(key[0] + 0x9E3779B9) & 0xFFFFFFFF, (key[1] + 0xBB67AE85) & 0xFFFFFFFF]
    return np.stack(c, axis=-1)


def unit_randoms(count: int, seed: int, call: int, tick: int, dtype: Any) -> Any:
    """At least `count` values in [0, 1). `tick` is 0 outside a loop, and 1 in a loop's first iteration."""
    single = np.dtype(dtype) == np.float32
    block = np.arange(-(-count // (4 if single else 2)), dtype=np.int64)
    words = philox(
        [block % 2**32, block // 2**32 + call * 2**16, tick % 2**32, tick // 2**32],
        [seed % 2**32, seed // 2**32],
    ).ravel()
    if single:
        return (words >> np.uint64(8)).astype(np.float32) * np.float32(2.0**-24)
    return ((words[1::2] << np.uint64(32) | words[::2]) >> np.uint64(11)) * 2.0**-53
