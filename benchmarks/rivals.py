"""What practitioners run: a model after recursive elimination, and the best of four of those."""

import warnings

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

warnings.simplefilter("ignore")


def is_quantity(y):
    return y.dtype.kind == "f"


def lightgbm(y):
    return (LGBMRegressor if is_quantity(y) else LGBMClassifier)(n_jobs=1, verbose=-1)


def shap_values(X, y):
    contributions = lightgbm(y).fit(X, y).predict(X[:1000], pred_contrib=True)
    by_column = np.abs(contributions).mean(axis=0).reshape(-1, X.shape[1] + 1)
    return by_column.sum(axis=0)[:-1]


def coefficients(model):
    def importance(X, y):
        weights = clone(model).fit(StandardScaler().fit_transform(X), y).coef_
        return np.abs(np.atleast_2d(weights)).sum(axis=0)

    return importance


def eliminate(importance, X, y, owners, size):
    """Drops a fifth of the features at a time. Returns the mask of the columns that are left."""
    standing = np.unique(owners)
    while len(standing) > size:
        columns = np.isin(owners, standing)
        totals = np.bincount(owners[columns], importance(X[:, columns], y))[standing]
        standing = standing[np.argsort(-totals)[: max(size, int(0.8 * len(standing)))]]
    return np.isin(owners, standing)


def pipelines(y):
    """Each by its name: the importance that it eliminates by, and its final model."""
    forest = (RandomForestRegressor if is_quantity(y) else RandomForestClassifier)(random_state=0)
    if is_quantity(y):
        forest.set_params(max_features=0.33)
        linear = margin = Ridge()
        svm = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
    else:
        linear, margin = LogisticRegression(max_iter=300), LinearSVC()
        svm = CalibratedClassifierCV(SVC(), cv=3, ensemble=False)
    return {
        "lightgbm": (shap_values, lightgbm(y)),
        "forest": (lambda X, y: clone(forest).fit(X, y).feature_importances_, forest),
        "svm": (coefficients(margin), make_pipeline(StandardScaler(), svm)),
        "linear": (coefficients(linear), make_pipeline(StandardScaler(), linear)),
    }


def all_features(X, y, owners, size):
    """Like those below, returns the mask of the columns, and the model fitted on them."""
    return np.ones(X.shape[1], bool), lightgbm(y).fit(X, y)


def shap_elimination(X, y, owners, size):
    columns = eliminate(shap_values, X, y, owners, size)
    return columns, lightgbm(y).fit(X[:, columns], y)


def picked(X, y, owners, size):
    """The best of the four pipelines, by five folds."""
    folds = (KFold if is_quantity(y) else StratifiedKFold)(5, shuffle=True, random_state=0)
    scoring, found = "r2" if is_quantity(y) else "roc_auc_ovr", []
    for importance, model in pipelines(y).values():
        columns = eliminate(importance, X, y, owners, size)
        score = cross_val_score(model, X[:, columns], y, cv=folds, scoring=scoring).mean()
        found.append((np.nan_to_num(score, nan=-np.inf), columns, model))
    _, columns, model = max(found, key=lambda each: each[0])
    return columns, model.fit(X[:, columns], y)
