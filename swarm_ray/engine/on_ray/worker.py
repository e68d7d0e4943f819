"""The Ray task. All work goes through this one function, so that Ray can reuse its leases."""

import faulthandler
import pickle
import sys
from typing import Any

import ray
from ray import cloudpickle

import swarm_ray
from swarm_ray.engine.tasks import Failure, Reply, Target, run_part
from swarm_ray.engine.threads import ThreadLimit
from swarm_ray.errors import InputError

_limits = ThreadLimit(per_thread=True), ThreadLimit(per_thread=False)
_targets: dict[ray.ObjectRef, Target] = {}  # views of the object store, not copies
_owner = ""


def work(references: list[ray.ObjectRef], request: bytes) -> bytes:
    """Run each part. Items and results travel as plain pickles, so that arrays come out writable.

    The references are in a list, which Ray leaves unresolved. As arguments of their own they would
    give each target its own queue of leases, and be unpickled again for every task.
    """
    global _owner
    version, owner, timeout, slices = pickle.loads(request)
    if version != swarm_ray.__version__:
        reason = (
            f"a node of the cluster has swarm-ray {swarm_ray.__version__} and this machine has "
            f"{version}; install the same version, or use `swarm-ray submit`, which ships it"
        )
        return pickle.dumps(Failure(reason, kind=InputError))
    if owner != _owner:
        _owner = owner
        _targets.clear()
    if new := [reference for reference in set(references) if reference not in _targets]:
        _targets.update(zip(new, ray.get(new), strict=True))
    for limit in _limits:
        limit.apply()
    return cloudpickle.dumps(_run(references, slices, timeout))


def _run(references: list[ray.ObjectRef], slices: list[Any], timeout: float | None) -> list[Reply]:
    if timeout:
        # A native watchdog: it ends this process even if the stuck call holds the GIL.
        faulthandler.dump_traceback_later(timeout, exit=True, file=sys.__stderr__ or 2)
    try:
        return [
            run_part(_targets[reference], items) if len(items) else ([], 0.0)
            for reference, items in zip(references, slices, strict=True)
        ]
    finally:
        if timeout:
            faulthandler.cancel_dump_traceback_later()
