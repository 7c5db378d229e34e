"""Kills examples/simulation twice, restarts it on other ranks, and compares its history.

Usage: kill_and_restart.py MPIEXEC EMBERS DECK TALLY
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MPIEXEC, EMBERS, DECK, TALLY = sys.argv[1:]
FOR_EVER = 10**9


def start(folder, ranks, steps):
    return subprocess.Popen([MPIEXEC, "-n", str(ranks), EMBERS, DECK, str(steps)], cwd=folder)


def tally(folder, *words):
    return subprocess.run([TALLY, *words], cwd=folder, stdout=subprocess.PIPE, text=True)


def family_of(process):
    """The numbers of a process and all its descendants."""
    family = [process]
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(status.read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
        if parent == process:
            family += family_of(int(status.parent.name))
    return family


def saved_steps(folder):
    path = folder / "embers.restart"
    return int.from_bytes(path.read_bytes()[:4], sys.byteorder) if path.exists() else 0


def flushed_steps(folder):
    """It reads the history while that is being written."""
    exported = tally(folder, "export", "embers.h5", "heat")
    assert exported.returncode == 0, "the history does not open"
    return len(exported.stdout.splitlines()) - 1


def run_and_kill(folder, ranks):
    """Waits for a new checkpoint, and for rows after it, which a restart must drop."""
    earlier, deadline = saved_steps(folder), time.monotonic() + 240
    launcher = start(folder, ranks, FOR_EVER)
    try:
        while (saved := saved_steps(folder)) == earlier or (seen := flushed_steps(folder)) <= saved:
            assert launcher.poll() is None, "the simulation has ended by itself"
            assert time.monotonic() < deadline, "the simulation hangs"
            time.sleep(0.01)
    finally:
        for process in reversed(family_of(launcher.pid) if launcher.poll() is None else []):
            try:
                os.kill(process, signal.SIGKILL)
            except ProcessLookupError:
                continue
        launcher.wait()
    assert flushed_steps(folder) >= seen
    print(f"killed {ranks} ranks with {flushed_steps(folder)} rows, {saved_steps(folder)} saved")


with tempfile.TemporaryDirectory() as name:
    killed, whole = Path(name, "killed"), Path(name, "whole")
    killed.mkdir(), whole.mkdir()
    run_and_kill(killed, 4)
    run_and_kill(killed, 1)
    steps = flushed_steps(killed) + 33
    assert start(killed, 3, steps).wait() == 0
    assert start(whole, 2, steps).wait() == 0
    difference = tally(name, "diff", "killed/embers.h5", "whole/embers.h5")
    assert difference.returncode == 0, difference.stdout
    assert flushed_steps(killed) == steps
    assert {path.name for path in killed.iterdir()} - {"embers.restart.new"} == {
        "embers.h5",
        "embers.h5.states",
        "embers.restart",
    }
