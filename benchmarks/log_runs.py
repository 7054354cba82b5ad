"""What the benchmarks on logs share: the public exam, and a command's time and memory."""

import tempfile
from pathlib import Path

from ata_speed.analysis.logs.simulate import SimulatedLog
from benchmarks.job_inputs import write_log
from benchmarks.measuring import Cost, command_cost

# Cizek and Wollack's licensure exam, as distributed with the R package LNIRT. It is not bundled.
EXAM = Path(__file__).resolve().parents[2] / "shared" / "data" / "credential_form1"


def measured(simulated: SimulatedLog, job: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        write_log(Path(folder), simulated)
        return command_cost(Path(folder), job, "log.csv")
