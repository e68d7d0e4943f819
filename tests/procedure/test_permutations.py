import json

import numpy as np
import pandas as pd

from swarm_ray import select
from swarm_ray.procedure import permutations
from swarm_ray.resampling import Resampling
from swarm_ray.resampling.permutation import donor_rows
from tests import samples
from tests.command import run, swarm_ray

QUICK = ("--classifier", "nb", "--assess", "holdout", "--set", "guided.trials=0")


def test_a_signal_beats_every_shuffle_and_resume_repeats_none(tmp_path, monkeypatch):
    data = samples.table(tmp_path / "data.csv", gap=3)
    first = run(data, tmp_path / "out", *QUICK, "--permutations", 4)["held_out"]
    assert first["p_value"] == 1 / 5

    done, score = [], permutations._shuffled_score
    monkeypatch.setattr(
        permutations, "_shuffled_score", lambda shared, n: done.append(n) or score(shared, n)
    )
    more = json.loads(swarm_ray("resume", tmp_path / "out", "--permutations", 6, "--json").out)
    assert (done, more["held_out"]["p_value"]) == ([4, 5], 1 / 7)
    assert more["held_out"]["permutations"]["scores"][:4] == first["permutations"]["scores"]


def test_p_values_of_noise_are_spread_evenly():
    found = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        settings = {"classifier": "nb", "assess": "holdout", "guided": {"rankings": ["anova"]}}
        result = select(
            rng.random((60, 4)), rng.integers(2, size=60), permutations=9, n_jobs=1, **settings
        )
        found.append(result.result["held_out"]["p_value"])
    assert 0.35 < np.mean(found) < 0.85


def test_a_shuffle_keeps_groups_whole_and_neighbours_together():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), np.arange(20) % 4 + 1)
    donors = donor_rows(Resampling("grouped", "", groups % 2, groups), rng)
    assert len(set(zip(groups, groups[donors], strict=True))) == 20 == len(set(groups[donors]))
    order = np.arange(50.0)
    donors = donor_rows(Resampling("runs", "", np.zeros(50, int), order // 5, order), rng)
    assert sorted(donors) == list(range(50)) and np.count_nonzero(np.diff(donors) != 1) == 1


def test_a_shuffle_of_matched_pairs_changes_which_one_is_the_case():
    is_case, pairs = np.arange(200) % 2, np.arange(200) // 2
    donors = donor_rows(Resampling("grouped", "", is_case, pairs), np.random.default_rng(0))
    assert 0.3 < np.mean(is_case[donors] == is_case) < 0.7


def test_a_shuffle_that_cannot_be_split_is_drawn_again():
    rng, t = np.random.default_rng(0), np.arange(300)
    y = ((t > 40) & (t < 220) & (rng.random(300) < 0.3)) * 1
    table = pd.DataFrame({"x": y + rng.normal(size=300), "z": rng.random(300), "t": t, "y": y})
    options = {"classifier": "nb", "outer": {"folds": 2}, "evaluations": 3, "n_jobs": 1}
    result = select(table, target="y", time="t", permutations=19, **options).result
    assert result["held_out"]["permutations"]["count"] == 19
