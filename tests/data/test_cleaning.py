"""Steps that training rows and new rows share."""

import numpy as np
import pandas as pd
import pytest

from swarm_ray.config import Settings
from swarm_ray.data import read_new, read_training

DAYS = 19_000 + np.random.default_rng(0).integers(700, size=60)
STAMPS = pd.to_datetime(DAYS, unit="D").strftime("%Y%m%d").astype(int)


@pytest.mark.parametrize(
    "spell",
    ["{:,}".format, "{:.7E}".format, "'{}".format, lambda stamp: f"{stamp:,}".replace(",", ".")],
)
def test_a_compact_date_that_is_written_as_a_number_is_read_again_in_new_rows(spell, tmp_path):
    path = tmp_path / "sales.csv"
    frame = pd.DataFrame({"sold_on": STAMPS.map(spell), "label": np.arange(60) % 2})
    frame.to_csv(path, index=False)
    training = read_training(path, Settings(target="label"))
    for dataset in (training, read_new(path, training.schema, labelled=False)):
        assert dataset.number_columns(["sold_on"])[:, 0].tolist() == DAYS.tolist()
