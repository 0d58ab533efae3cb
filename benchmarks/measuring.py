"""Time and peak memory, of a call or of a process. Needs Linux or macOS."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

SPREADCAST = [sys.executable, "-m", "spreadcast"]
_MAXRSS_IN_A_GB = 1e9 if sys.platform == "darwin" else 1e9 / 1024


class Cost(NamedTuple):
    """`peak_gb` is the whole process's, up to the end of the work."""

    seconds: float
    cpu_seconds: float
    peak_gb: float

    def __str__(self):
        return f"{self.seconds:8.3f} s {self.cpu_seconds:8.3f} CPU s {self.peak_gb:6.2f} GB"

    def each_of(self, count):
        return Cost(self.seconds / count, self.cpu_seconds / count, self.peak_gb)


def timed(work, *arguments, **keywords):
    """The result of a call, and its cost."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments, **keywords)
    seconds = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, Cost(*seconds, peak / _MAXRSS_IN_A_GB)


def timed_process(command, folder=None):
    """The output of a command, and its cost.

    A child's peak memory starts at its parent's size, so call this from a small process.
    """
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=messages, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode:
            raise ChildProcessError(f"Exit status {process.returncode}: {messages.read()}")
        cpu = usage.ru_utime + usage.ru_stime
        return output.read(), Cost(seconds, cpu, usage.ru_maxrss / _MAXRSS_IN_A_GB)


def percentile(costs, percent):
    cuts = (
        statistics.quantiles(part, n=100, method="inclusive") for part in zip(*costs, strict=True)
    )
    return Cost(*(cut[percent - 1] for cut in cuts))
