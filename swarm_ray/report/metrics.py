"""Metrics as a reader knows them: by their usual names, and with errors above zero."""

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

    def span(self, interval: list[float] | None) -> str:
        return " to ".join(map(self.show, sorted(interval, key=self.plain))) if interval else "–"

    def phrase(self, score: float | None) -> str:
        """Such as "91.2% accuracy" or "RMSE 24,310"."""
        words = [self.show(score), self.name]
        return " ".join(words if self.is_percentage else reversed(words))
