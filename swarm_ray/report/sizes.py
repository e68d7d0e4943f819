"""The subsets that a reader can pick among, which are those of `--size` and `--budget`."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Choice(NamedTuple):
    limit: float  # its cost, which without prices is its size
    features: list[str]  # the selected ones first, by their importance
    held_out: Mapping[str, Any] | None  # None if it was not tested
    search_score: float
    is_chosen: bool
    command: str  # to run in the run's folder, whose own files it may not replace


def scores_by_limit(result: Mapping[str, Any]) -> dict[float, Mapping[str, Any]]:
    """The held-out scores at each cost or size. At the chosen one, they are the headline's."""
    if not (held_out := result["held_out"]):
        return {}
    tested = held_out["by_cost" if "cost" in result else "by_size"]
    chosen = float(result.get("cost", len(result["selected"])))
    return {float(limit): scores for limit, scores in tested.items()} | {chosen: held_out}


def choices(result: Mapping[str, Any], has_model: bool) -> list[Choice]:
    """The cheapest first. Without a saved model, a subset can only transform data."""
    key, flag = ("cost", "--budget") if "cost" in result else ("size", "--size")
    tested = scores_by_limit(result)
    rank = {each["feature"]: at for at, each in enumerate(result["features"])}
    verb, out = ("predict", "predictions.csv") if has_model else ("transform", "reduced.csv")

    def choice(point: Mapping[str, Any]) -> Choice:
        limit, is_chosen = f"{point[key]:.12g}", point["selected"] == result["selected"]
        return Choice(
            point[key],
            sorted(point["selected"], key=lambda name: rank.get(name, len(rank))),
            tested.get(float(limit)),
            point["score"],
            is_chosen,
            f"swarm-ray {verb} . NEW_DATA {flag} {limit} --out ../{out}",
        )

    return list(map(choice, result["curve"]))
