"""Brings what earlier releases stored to the current format, in memory, as it is read.

Format 1 has two layouts: 0.2.0 added keys to that of 0.1.0. Nothing else in the package needs to
know of either.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

FORMAT = 2

Content = dict[str, Any]


def upgraded(file_name: str, content: Content) -> Content:
    """The content of one of a run folder's JSON files."""
    if content["format"] == FORMAT:
        return content
    return _FROM_1.get(file_name, dict)(content) | {"format": FORMAT}


def upgraded_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """In 0.1.0 every model scaled its input, and did not say so."""
    return {"is_scaled": np.array(True)} | arrays


def _model(model: Content) -> Content:
    task = "classification" if model["classes"] else "regression"
    added: Content = {"task": task, "positive": None, "label_dtype": None}
    added |= {"loss": "squared", "loss_parameter": 0}
    added |= {"decision": {}, "memory_budget": 1 << 30}
    return added | model | {"schema": _schema(model["schema"])}


def _schema(schema: Content) -> Content:
    """Every text was cut into terms, and only a column that was left out could name the rows."""
    roles = list(zip(schema["names"], schema["roles"], strict=True))
    return schema | {
        "term_columns": [name for name, role in roles if role == "text"],
        "id_column": next((name for name, role in roles if role == "id"), None),
    }


def _result(result: Content) -> Content:
    data, search, held_out = result["data"], result["search"], result["held_out"]
    if not data["classes"]:
        data = {"loss": "squared", "loss_parameter": 0} | data
    if "split" not in result:  # 0.1.0, which knew only classes, shuffled folds and named models
        data = {"task": "classification"} | data
        parameters = {k: v for k, v in search["classifier"].items() if k not in ("name", "path")}
        model = {"name": search["classifier"]["name"], "parameters": parameters}
        result = result | {
            "split": {"kind": "shuffled", "reason": "shuffled folds"},
            "model": model | {"threshold": None, "rows": data["rows"]},
            "held_out": held_out and _judged(held_out),
            "filter_selected": [],
        }
    # Where a time limit cut the job, the model's rows are the best record of how many it used.
    used_rows = (result["model"] or data)["rows"]
    return result | {"data": {"used_rows": used_rows} | data}


def _judged(held_out: Content) -> Content:
    """0.1.0 judged by accuracy, balanced if the classes were skewed, and gave only one interval."""
    metric, interval = "accuracy", held_out["interval"]
    if held_out["skewed"]:
        metric, interval = "balanced_accuracy", held_out["balanced_interval"]
    others = {
        key: {
            name: each | {"value": each[metric], "value_interval": None}
            for name, each in held_out[key].items()
        }
        for key in ("baselines", "by_size")
    }
    own = {"metric": metric, "value": held_out[metric], "value_interval": interval}
    return held_out | own | others


_FROM_1: dict[str, Callable[[Content], Content]] = {"model.json": _model, "result.json": _result}
