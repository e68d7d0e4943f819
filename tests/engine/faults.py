"""Objectives and tasks that misbehave. Files in a folder count attempts across processes."""

import ctypes
import os
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.engine.toys import Weights


def raise_error():
    raise ZeroDivisionError("the estimator\nis broken")


def exhaust_memory():
    bytearray(2**60)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def hang():
    time.sleep(60)


def hang_holding_the_gil():
    ctypes.PyDLL(None).sleep(60)


@dataclass
class Faulty:
    """Calls `fault` on the calls numbered in `calls`, and otherwise scores as `Weights.of()`."""

    folder: Path
    fault: object
    calls: range = range(10**9)
    memory_bytes: int = 0

    @property
    def count(self):
        return len(list(self.folder.iterdir()))

    def evaluate(self, candidates):
        call = self.count
        os.close(tempfile.mkstemp(dir=self.folder)[0])
        if call in self.calls:
            self.fault()
        return Weights.of().evaluate(candidates)


def halve(number):
    if number == "die":
        die()
    return number / 2
