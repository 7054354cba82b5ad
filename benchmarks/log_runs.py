"""What the benchmarks on logs share: the public exam, and a command's time and memory."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ata_speed.analysis.logs.simulate import SimulatedLog

# Cizek and Wollack's licensure exam, as distributed with the R package LNIRT. It is not bundled.
EXAM = Path(__file__).resolve().parents[2] / "shared" / "data" / "credential_form1"


def measured(simulated: SimulatedLog, *arguments: str) -> str:
    """A command on the log as a long CSV file, from start-up to its last file."""
    with tempfile.TemporaryDirectory() as folder:
        table = simulated.table().astype({"score": "int8"}).round({"time": 3})
        table.to_csv(Path(folder, "log.csv"), index=False)
        del table
        command = [sys.executable, "-m", "ata_speed", *arguments, "log.csv", "--out", "out"]
        start, peak, cpu = time.perf_counter(), 0, 0.0
        child = psutil.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while child.poll() is None:
            with suppress(psutil.Error):
                peak, cpu = max(peak, child.memory_info().rss), sum(child.cpu_times()[:2])
            time.sleep(0.01)
        if child.returncode:
            raise RuntimeError(f"{arguments[0]} ended with status {child.returncode}")
        return f"{time.perf_counter() - start:.1f} s ({cpu:.1f} s CPU), {peak / 1e9:.2f} GB"
