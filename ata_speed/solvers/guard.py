"""A script that outlives a killed parent just long enough to clear up after it.

It is given a scratch folder, and reads a solver's process id from standard input. The parent
holds that pipe open and ends this script once it has cleared up itself, so the end of input
means that the parent has died.
"""

import sys


def end_process_tree(pid: int) -> None:
    """Kill a process that leads its own group, and whatever it started."""
    import contextlib
    import os
    import signal
    import subprocess

    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    for solver in sys.stdin.read().split():
        end_process_tree(int(solver))
    import shutil

    shutil.rmtree(sys.argv[1], ignore_errors=True)
