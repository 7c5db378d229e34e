"""Facts about the GPU, from its driver's libraries. Asking makes no context on it."""

import ctypes
from typing import Any

MEMORY_CLOCK, BUS_WIDTH, L2_SIZE = 36, 37, 38  # Values of CUdevice_attribute.


def call(library: ctypes.CDLL, name: str, *arguments: Any) -> None:
    if status := getattr(library, name)(*arguments):
        raise OSError(f"{name} returned {status}")


def driver() -> ctypes.CDLL:
    library = ctypes.CDLL("libcuda.so.1")
    call(library, "cuInit", 0)
    return library


def attribute(which: int) -> int:
    value = ctypes.c_int()
    call(driver(), "cuDeviceGetAttribute", ctypes.byref(value), which, 0)
    return value.value


def peak_bandwidth() -> float:
    """The clock is in kilohertz, with two transfers a tick, and the width is in bits."""
    return 2e3 * attribute(MEMORY_CLOCK) * attribute(BUS_WIDTH) / 8


def cache_bytes() -> int:
    return attribute(L2_SIZE)


class MemoryGauge:
    """The memory in use on the first CUDA device, by all processes."""

    def __init__(self) -> None:
        address = ctypes.create_string_buffer(32)
        call(driver(), "cuDeviceGetPCIBusId", address, len(address), 0)
        self.nvml, self.device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
        call(self.nvml, "nvmlInit_v2")
        call(self.nvml, "nvmlDeviceGetHandleByPciBusId_v2", address, ctypes.byref(self.device))

    def used(self) -> int:
        total_free_used = (ctypes.c_ulonglong * 3)()
        call(self.nvml, "nvmlDeviceGetMemoryInfo", self.device, total_free_used)
        return int(total_free_used[2])
