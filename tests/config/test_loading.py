import pytest

from swarm_ray.config import Settings
from swarm_ray.config.loading import load_settings, section_model, walk
from swarm_ray.config.writing import to_toml
from swarm_ray.errors import InputError


def test_overrides_win_over_the_file_and_keep_its_other_keys(tmp_path):
    file = tmp_path / "a.toml"
    file.write_text('seed = 3\ntarget = 2\ntest = "b.csv"\n[outer]\nfolds = 4\nrepeats = 2\n')
    settings = load_settings(file, {"seed": "0", "outer.folds": "3"})
    assert (settings.seed, settings.outer.folds, settings.outer.repeats) == (0, 3, 2)
    assert settings.target == "2"
    assert settings.test == str(tmp_path / "b.csv")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"max_feature": 3}, "unknown setting 'max_feature'; did you mean 'max_features'"),
        ({"knn.neighbours": 3}, "did you mean 'knn.neighbors'"),
        ({"neighbors": 3}, "did you mean 'knn.neighbors'"),
        ({"classifier": "svn"}, "did you mean 'svm'"),
        ({"max_features": "0"}, "max_features = '0': input should be greater than or equal to 1"),
        ({"seed": 1, "seed.x": 2}, "no part named 'x'"),
    ],
)
def test_a_wrong_setting_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        load_settings(None, overrides)


def test_a_written_config_reads_back_the_same(tmp_path):
    awkward = ['a "b"\n[c]', "نام\\"]
    settings = load_settings(None, {"ignore": awkward, "time_limit": "2m", "svm.c": 3})
    file = tmp_path / "a.toml"
    file.write_text(to_toml(settings), encoding="utf-8")
    assert load_settings(file, {}) == settings


def test_every_setting_is_described():
    plain = [(key, field) for key, field in walk(Settings) if not section_model(field.annotation)]
    assert [key for key, field in plain if not field.description] == []


@pytest.mark.parametrize(
    ("given", "learner", "task"),
    [
        ({"model": "boosting"}, "boosting", None),
        ({"model": "ridge"}, "ridge", "regression"),
        ({"model": "knn", "classifier": "knn"}, "knn", "classification"),
        ({"model": "nb", "regressor": "auto"}, None, None),
        ({"model": "ridge", "task": "classification"}, None, None),
        ({"model": "svm", "classifier": "nb"}, None, None),
    ],
)
def test_a_model_names_the_task_only_if_it_serves_one(given, learner, task):
    if learner is None:
        with pytest.raises(InputError, match=r"is for|only once"):
            load_settings(None, given)
    else:
        settings = load_settings(None, given)
        assert (settings.learner_name, settings.stated_task) == (learner, task)


@pytest.mark.parametrize(
    ("in_file", "given", "learner", "task"),
    [
        ('classifier = "svm"', {"model": "knn"}, "knn", "classification"),
        ('regressor = "ridge"', {"model": "auto"}, "auto", "regression"),
        ('classifier = "auto"\nmodel = "svm"', {"model": "ridge"}, "ridge", "regression"),
        ('model = "knn"', {"classifier": "nb"}, "nb", "classification"),
    ],
)
def test_a_model_overrides_the_files_under_any_key(tmp_path, in_file, given, learner, task):
    (tmp_path / "a.toml").write_text(in_file)
    settings = load_settings(tmp_path / "a.toml", given)
    assert (settings.learner_name, settings.stated_task) == (learner, task)
