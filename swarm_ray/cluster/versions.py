"""A job brings swarm-ray with it, but relies on the cluster for the libraries."""

import sys
from importlib import metadata

from packaging.requirements import Requirement

from swarm_ray import __version__
from swarm_ray.errors import InputError


def own_requirements() -> list[str]:
    """What this installation declares, Python first, without the extras."""
    package = metadata.distribution("swarm-ray")
    needed = [each for each in package.requires or [] if "extra ==" not in each]
    return [f"python{package.metadata['Requires-Python']}", *needed]


def installed_versions(requirements: list[str]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for name in (Requirement(each).name for each in requirements):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = None
    return found | {"python": "{}.{}.{}".format(*sys.version_info)}


def check_versions(requirements: list[str], cluster: dict[str, str | None]) -> None:
    """Refuse a cluster that lacks something. What `cluster` does not mention passes."""
    unmet = []
    for needed in map(Requirement, requirements):
        if needed.name not in cluster or (needed.marker and not needed.marker.evaluate()):
            continue
        version = cluster[needed.name]
        if version is None or not needed.specifier.contains(version, prereleases=True):
            unmet.append(f"{needed.name}{needed.specifier} (it has {version or 'none'})")
    if unmet:
        raise InputError(
            f"swarm-ray {__version__} needs other versions on the cluster: {', '.join(unmet)}; "
            "install this swarm-ray on every node"
        )
