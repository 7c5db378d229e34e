#!/usr/bin/env python3
"""Writes the small synthetic files that the decks in inputs/ read. Needs h5py and netCDF4."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np

INPUTS = Path(__file__).resolve().parents[1] / "inputs"


def write_detector(path: Path, random: np.random.Generator) -> None:
    """A diffraction ring that fades."""
    rows, columns = np.mgrid[:32, :32]
    ring = np.exp(-((np.hypot(rows - 16, columns - 16) - 9) ** 2) / 4)
    dark = random.normal(100, 5, ring.shape).astype(np.float32)
    gain = random.normal(1, 0.05, ring.shape).astype(np.float32)
    signal = 800 * np.exp(-np.arange(20) / 15)[:, None, None] * ring
    with h5py.File(path, "w") as file:
        file["dark"], file["gain"] = dark, gain
        frames = random.poisson(dark + signal / gain).astype(np.uint16)
        file.create_dataset("frames", data=frames, chunks=(4, 32, 32), compression=6, shuffle=True)


def write_temperature(path: Path, random: np.random.Generator) -> None:
    """Two years of seasons, packed into 16 bits, with some cells missing."""
    time, lat, lon = 15 + 30.0 * np.arange(24), np.arange(-82.5, 90, 15), np.arange(0.0, 360, 20)
    season = -np.cos(2 * np.pi * time / 360)[:, None, None] * np.sin(np.radians(lat))[:, None]
    kelvin = 255 + 45 * np.cos(np.radians(lat))[:, None] + 15 * season + random.normal(size=18)
    axes = {
        "time": (time, {"units": "days since 2000-01-01", "calendar": "360_day"}),
        "lat": (lat, {"units": "degrees_north"}),
        "lon": (lon, {"units": "degrees_east"}),
    }
    with netCDF4.Dataset(path, "w") as file:
        for name, (values, attributes) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name).setncatts(attributes)
            file[name][:] = values
        tas = file.createVariable("tas", "i2", tuple(axes), zlib=True, fill_value=-32768)
        tas.setncatts({"units": "K", "scale_factor": 0.01, "add_offset": 273.15})
        tas[:] = np.ma.masked_where(random.random(kelvin.shape) < 0.02, kelvin)


if __name__ == "__main__":
    write_detector(INPUTS / "detector_frames.h5", np.random.default_rng(1))
    write_temperature(INPUTS / "temperature.nc", np.random.default_rng(2))
