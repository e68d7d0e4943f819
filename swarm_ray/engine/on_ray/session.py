"""This process's connection to Ray. It outlives an engine, so that the next one starts at once."""

import atexit
import logging
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from swarm_ray.core.machine import usable_cpus
from swarm_ray.engine.on_ray import cluster, log_suppression, tokens
from swarm_ray.engine.on_ray.local import LocalRay
from swarm_ray.errors import InputError, RayDied

LAST_WAIT_SECONDS = 3


@dataclass
class Session:
    identity: tuple[str, str]  # Ray's node and job: tells this connection from a later one
    is_ours: bool  # False: the caller connected, and the caller disconnects
    address: str | None = None
    idle_drivers: list[Any] = field(default_factory=list)
    users: WeakSet[Any] = field(default_factory=WeakSet)


_session: Session | None = None
_local: LocalRay | None = None
_connecting = threading.Lock()
_connected_pid: int | None = None


def is_inherited() -> bool:
    """Whether this process was forked from one that used Ray. Any call to Ray would then hang."""
    return _connected_pid not in (None, os.getpid())


def is_connected() -> bool:
    return "ray" in sys.modules and not _connecting.locked() and _identity() is not None


def is_local() -> bool:
    return _local is not None


def has_died() -> bool:
    return bool(_local and _local.has_died)


def require_alive() -> None:
    """Call it before asking Ray anything: with its servers gone, Ray would hang or abort."""
    if has_died():
        raise RayDied("the local Ray's processes died: they were killed, or memory ran out")


def connect(address: str | None, workers: int | None) -> Future[Session]:
    """Connect on another thread: the caller can give up meanwhile, and Ray leaves the
    caller's signal handlers alone."""
    global _connected_pid
    _connected_pid = os.getpid()
    future: Future[Session] = Future()

    def run() -> None:
        try:
            with _connecting:
                session = _open(address, workers)
            future.set_result(session)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="swarm-ray connect", daemon=True).start()
    return future


def stop_ray() -> None:
    """Leave the session and end the local Ray that swarm-ray started, if any. Runs at exit."""
    if not is_inherited():
        if _local and not _local.has_started:
            _local.stop()
        if _connecting.acquire(timeout=LAST_WAIT_SECONDS):
            _leave()
            _connecting.release()
            return
    # Ray's own exit handler would hang on a connection that is inherited, or still being made.
    atexit.unregister(getattr(sys.modules.get("ray"), "shutdown", stop_ray))


def _identity() -> tuple[str, str] | None:
    import ray

    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


def _open(address: str | None, workers: int | None) -> Session:
    global _session
    if has_died():
        _leave()
    identity = _identity() if "ray" in sys.modules else None
    if identity and not (_session and _session.identity == identity):
        _leave()
        _session = Session(identity, is_ours=False)
    if identity and _session:
        elsewhere = _session.is_ours and address != _session.address
        too_small = _local and _local.cpus < (workers or usable_cpus())
        if elsewhere and _session.users:
            raise InputError(
                "one process can use one Ray cluster at a time; close the other engine"
            )
        if _session.users or not (elsewhere or too_small):
            return _session
    _leave()
    if address:
        _join(address)
    else:
        _start(workers or usable_cpus())
    identity = _identity()
    assert identity
    _session = Session(identity, is_ours=True, address=address)
    return _session


def _start(cpus: int) -> None:
    global _local
    _local = LocalRay(cpus)
    _init(_local.address)


def _join(address: str) -> None:
    cluster.check_address(address)
    tokens.offer_token()
    try:
        _init(lambda: address)
    except Exception as error:
        sys.modules["ray"].shutdown()
        raise cluster.explain(address, error) from None


def _init(address: Callable[[], str]) -> None:
    # Ray's crash handler would take SIGTERM for a crash.
    os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")
    # Without it, older versions warn that its default will change.
    os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")
    log_suppression.skip_replaced_warnings()
    atexit.register(stop_ray)
    import ray  # while a local Ray starts

    # Last registered runs first: ahead of Ray's own handler, which sleeps half a second.
    atexit.unregister(stop_ray)
    atexit.register(stop_ray)
    ray.init(address(), log_to_driver=False, logging_level=logging.CRITICAL)


def _leave() -> None:
    global _session, _local
    session, local, _session, _local = _session, _local, None, None
    if session and session.is_ours and session.identity == _identity():
        sys.modules["ray"].shutdown()
    if local:
        local.stop()
