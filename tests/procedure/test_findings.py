"""The notes that name a leak."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from swarm_ray import select


def refunds(n_rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    y = (frame.a * frame.b + rng.logistic(size=n_rows) > 1) * 1
    return frame.assign(refund=np.where(y, frame.d + 20, np.nan)), y


def leak_notes(*data, **settings):
    notes = select(*data, assess="none", n_jobs=1, **settings).result["notes"]
    return [note.split(" predicts")[0] for note in notes if "almost perfectly" in note]


@pytest.mark.parametrize(
    ("kept", "named"),
    [("c", "'refund' with the kept features"), ("refund", "What is kept, 'refund',")],
)
def test_a_leak_is_named_where_the_users_estimator_needs_a_kept_feature(kept, named):
    class Tree(DecisionTreeClassifier):
        def fit(self, X, y):
            assert kept in X
            return super().fit(X, y)

    assert leak_notes(*refunds(300), estimator=Tree(), keep=[kept], folds=2) == [named]


def test_a_leak_is_named_where_trees_search_alone():
    assert leak_notes(*refunds(4000)) == ["'refund' alone"]
