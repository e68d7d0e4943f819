"""The command line, run in this process: quick, and still through `main`."""

import contextlib
import csv
import io
import json
import signal
import sys
from dataclasses import dataclass
from unittest import mock

from swarm_ray.cli import main


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


def swarm_ray(*arguments):
    out, err, handler = io.StringIO(), io.StringIO(), signal.getsignal(signal.SIGTERM)
    argv = mock.patch.object(sys, "argv", ["swarm-ray", *map(str, arguments)])
    with argv, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            return Finished(end.code or 0, out.getvalue(), err.getvalue())
        finally:
            signal.signal(signal.SIGTERM, handler)


def run(data, out, *options):
    """The result of an inline run that must succeed."""
    done = swarm_ray("run", data, "--out", out, "--backend", "inline", "--json", *options)
    assert done.status == 0, done.err
    return json.loads(done.out)


def write_table(path, columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def read_table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
