from pathlib import Path

import pytest

from swarm_ray.config.loading import load_settings
from swarm_ray.errors import InputError
from swarm_ray.study.plan import files_needed, load_study

CONFIGS = Path(__file__).parents[2] / "configs"
FUNCTIONS = 'functions.names = ["sphere"]'


def test_settings_go_from_config_to_study_to_data_set_to_algorithm(bench):
    (bench.folder / "base.toml").write_text('algorithm = "ia"\npso = {c1 = 1, c2 = 1}\nstall = 9')
    file = bench.write(
        '[{algorithm = "pso", pso.max_velocity = 4}]',
        'config = "base.toml"\nseeds = [5]\nclassifiers = ["nb"]',
        "pso.c2 = 3",
        '[{path = "one.csv", stall = 2}, "two.csv"]',
    )
    first, second = (cell.settings for cell in load_study(file).cells)
    assert (first.pso.c1, first.pso.c2, first.pso.max_velocity) == (1, 3, 4)
    assert (first.algorithm, first.named_learner, first.seed) == ("pso", "nb", 5)
    assert (first.stall, second.stall) == (2, 9)


def test_lists_the_files_that_a_cluster_needs(bench):
    data = '[{path = "one.csv", test = "two.csv"}, "example:wine", "s3://bucket/x.csv"]'
    needed = files_needed(bench.write('["mine.py:climb", "mine.py:Climber", "ga"]', data=data))
    local = [str(bench.folder / name) for name in ("study.toml", "one.csv", "two.csv", "mine.py")]
    assert sorted(needed) == sorted([*local, "s3://bucket/x.csv"])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"top": "sedes = 3"}, "unknown setting 'sedes'; did you mean 'seeds'"),
        ({"top": "seeds = 0"}, "give a count"),
        ({"top": "seeds = [1, 1]"}, "seed 1 is listed 2 times"),
        ({"algorithms": '["psola"]'}, "did you mean 'pso-la'"),
        ({"algorithms": '["ga", "ga"]'}, "give each a `name`"),
        ({"algorithms": '["gone.py:search"]'}, "cannot read the algorithm's file"),
        (
            {"algorithms": '[{algorithm = "ga", folds = 2}]'},
            "'folds' cannot be set in `algorithms`",
        ),
        ({"algorithms": '[{algorithm = "ga", ga.elite = 2}]'}, "did you mean 'ga.elites'"),
        ({"settings": "seed = 3"}, "use seeds"),
        ({"settings": 'assess = "none"', "top": 'rank_by = "accuracy"'}, "has only fitness"),
        ({"data": None}, "needs either `data` or"),
        ({"top": FUNCTIONS}, "needs either `data` or"),
        ({"top": FUNCTIONS, "data": None}, "ga searches only subsets"),
        ({"top": 'functions.names = ["spere"]', "data": None}, "did you mean 'sphere'"),
    ],
)
def test_a_faulty_study_is_refused_by_its_cause(bench, parts, message):
    with pytest.raises(InputError, match=f"^study.toml: .*{message}"):
        load_study(bench.write(**parts))


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_the_shipped_configs_load(path):
    if "rivals" in path.name:
        pytest.importorskip("mealpy")
    if path.name.startswith("study-"):
        assert load_study(path).cells
    else:
        assert load_settings(path, {}).algorithm in ("pso-la", "iagm")


@pytest.mark.parametrize("names", ['["auto", "knn"]', '["knn", "auto"]'])
@pytest.mark.parametrize(
    ("key", "task"), [("classifiers", "classification"), ("regressors", "regression")]
)
def test_the_models_say_how_the_target_is_read_in_any_order(bench, key, names, task):
    study = load_study(bench.write('["guided"]', f"{key} = {names}"))
    assert {cell.subject.settings.stated_task for cell in study.cells} == {task}
