"""Ray's errors in the user's terms."""

from ray import exceptions

from swarm_ray.engine.tasks import Failure
from swarm_ray.errors import InputError


def as_failure(error: BaseException, passed_timeout: float | None = None) -> Failure:
    if isinstance(error, exceptions.OutOfMemoryError):
        return Failure("its machine ran out of memory; use fewer --workers", attempts=3)
    if isinstance(error, exceptions.RayTaskError | exceptions.RaySystemError):
        # The work's own errors come back as results, so this one is from importing or unpickling.
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        if missing := [line for line in lines if line.startswith("ModuleNotFoundError")]:
            reason = f"a Ray worker lacks a module ({missing[-1]}); install it on every node"
            return Failure(reason, kind=InputError)
        return Failure(lines[-1], attempts=2, trace=str(error))
    if passed_timeout:
        return Failure.hung(passed_timeout, attempts=2)
    reason = f"its worker died each time ({type(error).__name__}): a crash, or out of memory"
    return Failure(reason, attempts=4)
