import csv

from swarm_ray.store.spreadsheet import write_csv


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "+cmd", "@x", " =A1", "-2+3", "-1", "+1", "-0.5e3", "a,b", -2.5, float("nan")]
    write_csv(tmp_path / "a.csv", ["=name"], ([cell] for cell in cells))
    with (tmp_path / "a.csv").open(newline="") as file:
        found = [cell for [cell] in csv.reader(file)]
    assert found[:6] == ["'=name", "'=1+1", "'+cmd", "'@x", "' =A1", "'-2+3"]
    assert found[6:] == ["-1", "+1", "-0.5e3", "a,b", "-2.5", ""]


def test_labels_that_are_a_sign_alone_are_written_as_they_are(tmp_path):
    write_csv(tmp_path / "a.csv", ["prediction"], [["+"], ["-"], ["++"], ["+-A1"]])
    assert (tmp_path / "a.csv").read_text().split() == ["prediction", "+", "-", "++", "'+-A1"]
