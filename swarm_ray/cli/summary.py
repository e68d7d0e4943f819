"""What a run prints when it ends."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from swarm_ray.progress.display import printable
from swarm_ray.report.verdict import headline, verdict

_SHOWN = 12
_STOPS = {
    "evaluations": ", stopped at --evaluations",
    "time-limit": ", stopped at --time-limit",
    "stall": ", stopped when it stalled",
    "interrupted": ", interrupted",
}


def print_summary(result: Mapping[str, Any], folder: str, as_json: bool, quiet: bool) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    elif not quiet:
        print("\n".join(map(printable, _lines(result, folder))))


def _lines(result: Mapping[str, Any], folder: str) -> list[str]:
    search, features, quoted = result["search"], result["features"], shlex.quote(folder)
    words = ", ".join(each["word"] for each in features[:_SHOWN])
    more = f" and {len(features) - _SHOWN:,} more" if len(features) > _SHOWN else ""
    return [
        *filter(None, [headline(result), verdict(result)]),
        "",
        f"  Features  {words}{more}",
        f"  Search    {search['algorithm']} with {search['classifier']['name']}: "
        f"{search['evaluations']:,} subsets in {search['seconds']:.1f} s ({search['backend']})"
        f"{_STOPS.get(search['stop'], '')}",
        f"  Report    {folder.rstrip('/')}/report.html",
        "",
        "Next:",
        f"  swarm-ray predict {quoted} NEW_DATA --out predictions.csv",
        f"  swarm-ray transform {quoted} NEW_DATA --out reduced.csv",
    ]
