"""The names that `algorithm` accepts."""

from pathlib import Path

# Name: "module:maker" in swarm_ray.search. A search is built as maker(options, space).
ALGORITHMS = {
    "guided": "guided:guided_search",
    "pso-la": "pso_la:AutomataSwarm",
    "iagm": "iagm:GaussianIslandSearch",
    "ia": "island:IslandSearch",
    "pso": "pso:BinarySwarm",
    "nbpso": "nbpso:FlippingSwarm",
    "ga": "ga:GeneticSearch",
}
CONTINUOUS_ALGORITHMS = {
    "iagm": ALGORITHMS["iagm"],
    "ia": ALGORITHMS["ia"],
    "pso": "pso:ContinuousSwarm",
}


def plugin_file(algorithm: str) -> Path | None:
    """The file in `FILE.py:NAME`; None for a built-in algorithm."""
    file = algorithm.rpartition(":")[0]
    return Path(file) if file.endswith(".py") else None
