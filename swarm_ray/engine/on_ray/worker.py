"""The Ray task. All work goes through this one function, so that Ray can reuse its leases."""

import faulthandler
import pickle
import secrets
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import ray
from ray import cloudpickle

import swarm_ray
from swarm_ray.engine.on_ray.local import restore_users_variables
from swarm_ray.engine.on_ray.log_suppression import STDERR
from swarm_ray.engine.tasks import (
    Failure,
    Reply,
    Requirements,
    Target,
    reuse_freed_memory,
    run_chunk,
)
from swarm_ray.engine.threads import ThreadLimit
from swarm_ray.errors import InputError

restore_users_variables()  # every worker and driver actor imports this module before any work
reuse_freed_memory()

_limits = ThreadLimit(per_thread=True), ThreadLimit(per_thread=False)
_identity = secrets.token_bytes(8)
_owner = ""
_references: dict[bytes, ray.ObjectRef] = {}
_targets: dict[bytes, Target] = {}  # views of the object store, not copies


class Request(NamedTuple):
    owner: str  # a worker keeps one owner's targets at a time
    requirements: Requirements
    threads: int
    chunks: list[tuple[bytes, Any]]  # (the name of a target's reference, items)


def work(version: str, request: bytes, references: list[ray.ObjectRef] | None) -> bytes:
    """Run each chunk. Gives this worker's identity, and the replies or None for an unknown target.

    A request names its targets, and `references` come along only until every worker has them:
    Ray's bookkeeping for a reference costs half as much as the task itself. Items and results
    travel as plain pickles, so that arrays come out writable.
    """
    if version == swarm_ray.__version__:
        return cloudpickle.dumps((_identity, _answer(pickle.loads(request), references or [])))
    reason = (
        f"a node of the cluster has swarm-ray {swarm_ray.__version__} and this machine has "
        f"{version}; install the same version, or use `swarm-ray submit`, which ships it"
    )
    return pickle.dumps((_identity, Failure(reason, kind=InputError)))


def _answer(request: Request, references: list[ray.ObjectRef]) -> list[Reply] | None:
    global _owner
    if request.owner != _owner:
        _owner = request.owner
        _references.clear()
        _targets.clear()
    _references.update((reference.binary(), reference) for reference in references)
    for name in {name for name, _ in request.chunks} - _targets.keys():
        if name not in _references:
            return None
        # Not ray.get, which lends out this task's CPU and so makes Ray start another worker.
        _targets[name] = _references[name].future().result()
    for limit in _limits:
        limit.apply()
    if timeout := request.requirements.timeout:
        # A native watchdog: it ends this process even if the stuck call holds the GIL.
        faulthandler.dump_traceback_later(timeout, exit=True, file=STDERR)
    try:
        each = map if request.threads == 1 else _threads(request.threads).map
        return list(each(partial(_run, request.requirements.sklearn_config), request.chunks))
    finally:
        faulthandler.cancel_dump_traceback_later()


@lru_cache(maxsize=1)
def _threads(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, initializer=lambda: ThreadLimit(per_thread=True).apply())


def _run(config: dict[str, Any], chunk: tuple[bytes, Any]) -> Reply:
    name, items = chunk
    if len(items):
        return run_chunk(_targets[name], items, config)
    # An empty chunk starts a worker. If the target has kernels, most of that is starting numba.
    if registry := sys.modules.get("numba.core.registry"):
        registry.cpu_target.target_context.refresh()
    return [], 0.0
