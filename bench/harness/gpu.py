"""Facts about the GPU, from its driver's libraries. Only timing makes a context on it."""

import ctypes
import time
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


def pinned_bandwidth(size: int = 2**28) -> float:
    """Of the best of five copies from the device to pinned memory."""
    cuda, context = driver(), ctypes.c_void_p()
    device, host, length = ctypes.c_uint64(), ctypes.c_void_p(), ctypes.c_size_t(size)
    call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    try:
        call(cuda, "cuCtxSetCurrent", context)
        call(cuda, "cuMemAlloc_v2", ctypes.byref(device), length)
        call(cuda, "cuMemAllocHost_v2", ctypes.byref(host), length)
        times = []
        for _ in range(5):
            start = time.perf_counter()
            call(cuda, "cuMemcpyDtoH_v2", host, device, length)
            times.append(time.perf_counter() - start)
        return size / min(times)
    finally:
        call(cuda, "cuDevicePrimaryCtxRelease_v2", 0)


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
