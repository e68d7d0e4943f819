"""Metrics as a reader knows them: by their usual names, and with errors above zero."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from swarm_ray.errors import amount

_NAMES = {
    "roc_auc": "ROC AUC",
    "roc_auc_ovr": "ROC AUC",
    "roc_auc_ovo": "one-against-one ROC AUC",
    "roc_auc_ovr_weighted": "weighted ROC AUC",
    "roc_auc_ovo_weighted": "weighted one-against-one ROC AUC",
    "f1": "F1",
    "f1_macro": "macro-F1",
    "f1_micro": "micro-F1",
    "f1_weighted": "weighted F1",
    "matthews_corrcoef": "Matthews correlation",
    "neg_brier_score": "Brier score",
    "r2": "R²",
    "neg_root_mean_squared_error": "RMSE",
    "neg_mean_absolute_error": "MAE",
    "neg_mean_poisson_deviance": "Poisson deviance",
    "neg_mean_gamma_deviance": "gamma deviance",
    "neg_mean_tweedie_deviance": "Tweedie deviance",
    "neg_mean_pinball_loss": "pinball loss",
}
# The scorers behind those of a task's usual figures that have a name of their own.
_FIGURES = {
    "macro_f1": "f1_macro",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "deviance": "neg_deviance",
    "pinball": "neg_mean_pinball_loss",
}


@dataclass(frozen=True)
class Metric:
    """Its methods take scores as a result holds them, where higher is always better."""

    key: str  # a scikit-learn scorer's name

    @property
    def name(self) -> str:
        return _NAMES.get(self.key) or self.key.removeprefix("neg_").replace("_", " ")

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def is_error(self) -> bool:
        return self.key.startswith("neg_")

    @property
    def is_percentage(self) -> bool:
        return self.key in ("accuracy", "balanced_accuracy")

    def plain(self, score: Any) -> Any:
        """Of a number or an array."""
        return -score if self.is_error else score

    def show(self, score: float | None) -> str:
        if score is None:
            return "–"
        if self.is_error:
            return amount(-score)
        return format(score, ".1%" if self.is_percentage else "z.3f")

    def figure(self, value: float | None) -> str:
        """Of one of a task's usual figures, where an error is already above zero."""
        return self.show(value and self.plain(value))

    def gap(self, difference: float) -> str:
        """The size of a difference between two scores, with its unit."""
        size = self.change(abs(difference)).lstrip("+-")
        return f"{size} points" if self.is_percentage else size

    def change(self, difference: float) -> str:
        """With its sign; between percentages, in points."""
        plain = self.plain(difference)
        size = amount(float(f"{abs(plain):.3g}")) if self.is_error else f"{abs(plain):.3f}"
        size = f"{100 * abs(plain):.1f}" if self.is_percentage else size
        return f"{'-' if plain < 0 else '+'}{size}" if size.strip("0.") else size

    def changes(self, interval: Sequence[float]) -> str:
        return " to ".join(map(self.change, sorted(interval, key=self.plain)))

    def ends(self, interval: list[float] | None) -> list[float] | None:
        return interval and sorted(map(self.plain, interval))

    def span(self, interval: list[float] | None) -> str:
        return " to ".join(map(self.show, sorted(interval, key=self.plain))) if interval else "–"

    def phrase(self, score: float | None) -> str:
        """Such as "91.2% accuracy" or "RMSE 24,310"."""
        words = [self.show(score), self.name]
        return " ".join(words if self.is_percentage else reversed(words))


def headline_metric(result: Mapping[str, Any]) -> Metric:
    held_out = result["held_out"]
    return Metric(held_out["metric"] if held_out else result["search"]["scoring"])


def usual_figures(scores: Mapping[str, Any]) -> dict[str, Metric]:
    """By their keys, with the model's own loss first. The others would misjudge a quantile."""
    keys = ["pinball"] if "pinball" in scores else list(scores["intervals"])
    keys.sort(key=lambda key: key != "deviance")
    return {key: Metric(_FIGURES.get(key, key)) for key in keys}
