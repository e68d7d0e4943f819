import io

import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from benchmarks.problems import fit_learner, reloaded
from swarm_ray.config.learners import LearnerOptions
from swarm_ray.core.matrix import FeatureMatrix
from swarm_ray.learners.knn import dense
from swarm_ray.learners.knn import model as knn_model
from tests.learners.reference import objective_for, random_corpus, random_table, shuffled_folds


def saved_and_loaded(X, y, seed=0, **settings):
    fitted = fit_learner(
        FeatureMatrix(X), y, LearnerOptions(**{"classifier": "knn"} | settings), seed
    )
    file = io.BytesIO()
    np.savez(file, **fitted.state())
    file.seek(0)
    return reloaded(fitted, X, dict(np.load(file, allow_pickle=False)))


@pytest.mark.parametrize(
    ("make", "settings", "twin"),
    [
        (random_table, {}, KNeighborsClassifier()),
        (random_table, {"knn": {"metric": "cosine"}}, KNeighborsClassifier(metric="cosine")),
        (random_table, {"classifier": "nb"}, GaussianNB()),
        (random_corpus, {}, KNeighborsClassifier(metric="cosine")),
        (
            random_corpus,
            {"knn": {"neighbors": 3, "weights": "distance", "metric": "manhattan"}},
            KNeighborsClassifier(3, weights="distance", p=1),
        ),
        (random_corpus, {"classifier": "nb", "nb": {"alpha": 0.5}}, MultinomialNB(alpha=0.5)),
    ],
)
def test_a_loaded_model_predicts_as_scikit_learn_does(make, settings, twin, monkeypatch):
    monkeypatch.setattr(knn_model, "PREDICTION_ROWS", 50)
    X, y = make(0, n_rows=220)
    pipeline = make_pipeline(Normalizer() if sparse.issparse(X) else StandardScaler(), twin)
    pipeline.fit(X[:100], y[:100])
    model = saved_and_loaded(X[:100], y[:100], **settings)
    assert (model.predict(X[100:]).predicted == pipeline.predict(X[100:])).all()
    np.testing.assert_allclose(
        model.predict(X[100:]).scores, pipeline.predict_proba(X[100:]), atol=1e-5
    )
    assert model.predict(X[:0]).predicted.shape == (0,)


@pytest.mark.parametrize("make", [random_table, random_corpus])
def test_tied_neighbours_go_by_the_seed_whatever_else_is_predicted(make):
    X, y = make(1, n_rows=200)
    X = X[:, :2].sign() if sparse.issparse(X) else np.sign(X[:, :2])
    model = saved_and_loaded(X, y)
    one_by_one = np.vstack([model.predict(X[[row]]).scores for row in range(20)])
    assert (model.predict(X).scores[:20] == one_by_one).all()
    assert (saved_and_loaded(X, y, seed=1).predict(X).scores != model.predict(X).scores).any()


def test_a_model_builds_a_tree_only_for_many_pairs(monkeypatch):
    X, y = random_table(3, n_rows=1600, n_columns=3)
    model, trees, search_tree = saved_and_loaded(X, y), [], dense.search_tree
    monkeypatch.setattr(dense, "search_tree", lambda *a: trees.append(1) or search_tree(*a))
    expected = model.predict(X).scores
    assert not trees
    monkeypatch.setattr(knn_model, "PAIRS_WITHOUT_TREE", 1e6)
    assert (model.predict(X).scores == expected).all()
    assert trees


def test_a_wild_value_still_gets_probabilities():
    X, y = random_table(2, n_columns=3)
    X[:, 2] = 0
    scores = saved_and_loaded(X, y).predict(np.array([[1e200, 0, 0], [0, 0, -1e25]])).scores
    np.testing.assert_allclose(scores.sum(axis=1), 1)


def test_fewer_rows_than_neighbours():
    model = saved_and_loaded(np.array([[0.0], [1], [5]]), np.array([0, 1, 1]))
    np.testing.assert_allclose(model.predict(np.array([[0.0]])).scores, [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("name", ["knn", "nb", "svm"])
def test_an_empty_document_gets_the_commonest_class_of_the_empty_training_rows(name):
    y = np.repeat([0, 1, 2, 0], [60, 40, 15, 5])
    X = sparse.csr_array(np.repeat([[1.0, 0], [0, 1], [0, 0]], [60, 40, 20], axis=0))
    model = saved_and_loaded(X, y, classifier=name)
    assert model.predict(X[[0, 60, 100]]).predicted.tolist() == [0, 1, 2]
    assert saved_and_loaded(X[:100], y[:100], classifier=name).predict(X[[100]]).predicted == 0

    splits = shuffled_folds(y)
    scores = objective_for(X, y, name, splits).evaluate(np.array([[True, True], [True, False]]))
    assert scores.folds[0] == pytest.approx([(test < 115).mean() for _, test in splits])
    assert scores.folds[1] == pytest.approx([(test < 100).mean() for _, test in splits])
