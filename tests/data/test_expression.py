"""Features in rows, and labels in a second file."""

import numpy as np
import pytest

from swarm_ray.data import read_new
from swarm_ray.errors import InputError
from tests.data.samples import as_csv, encoded, read

VALUES = np.random.default_rng(0).normal(size=(12, 30)).round(3)
GENES = [f"gene{number}" for number in range(30)]
SAMPLES = [f"GSM{number}" for number in range(12)]
LABELS = ["tumour", "normal"] * 6
BY_GENE = [[gene, *values] for gene, values in zip(GENES, VALUES.T.tolist(), strict=True)]
PAIRS = list(zip(SAMPLES, LABELS, strict=True))[::-1]


@pytest.mark.parametrize(
    "matrix",
    [
        [["gene", *SAMPLES], *BY_GENE],
        [["", *SAMPLES], *BY_GENE],
        [SAMPLES, *BY_GENE],
        [["!Series_title", "A study"], [], ["ID_REF", *SAMPLES], *BY_GENE, ["!table_end"]],
        [["gene", "about", *SAMPLES], *[[gene, "a protein", *rest] for gene, *rest in BY_GENE]],
    ],
)
@pytest.mark.parametrize("header", [[], [["sample", "status"]]])
def test_a_transposed_matrix_takes_its_labels_by_sample_id(matrix, header, save):
    labels = save(as_csv(header + PAIRS), "labels.csv")
    dataset = read(save(as_csv(matrix, delimiter="\t")), transpose=True, labels=labels)
    assert list(dataset.schema.features) == GENES
    assert (dataset.ids.tolist(), dataset.labels.tolist()) == (SAMPLES, LABELS)
    np.testing.assert_array_equal(encoded(dataset), VALUES)


@pytest.mark.parametrize("at", [0, 30])
def test_the_labels_may_be_a_row_of_the_matrix(at, save):
    rows = [*BY_GENE[:at], ["class", *LABELS], *BY_GENE[at:]]
    dataset = read(save(as_csv([["gene", *SAMPLES], *rows])), transpose=True)
    assert dataset.labels.tolist() == LABELS
    np.testing.assert_array_equal(encoded(dataset), VALUES)


def test_numbered_samples_may_have_their_labels_in_the_first_row(save):
    rows = [["gene", *range(12)], ["class", *LABELS], *BY_GENE]
    assert read(save(as_csv(rows)), transpose=True).labels.tolist() == LABELS


def test_ids_that_do_not_match_are_named(save):
    labels = save(as_csv([*PAIRS[2:], ("GSM99", "normal")]), "labels.csv")
    dataset = read(save(as_csv([["gene", *SAMPLES], *BY_GENE])), transpose=True, labels=labels)
    assert dataset.n_rows == 10
    assert "'GSM10', 'GSM11'" in dataset.notes[0] and "'GSM99'" in dataset.notes[1]


def test_the_labels_file_may_hold_the_group_and_several_candidates(save):
    sheet = [[n // 2, sample, label, "mf"[n % 3 > 0]] for n, (sample, label) in enumerate(PAIRS)]
    labels = save(as_csv([["patient", "sample", "status", "sex"], *sheet]), "labels.csv")
    rows = [[sample, *values] for sample, values in zip(SAMPLES, VALUES.tolist(), strict=True)]
    matrix = save(as_csv([["sample", *GENES], *rows]))
    with pytest.raises(InputError, match="--target"):
        read(matrix, labels=labels)
    dataset = read(matrix, labels=labels, target="status", group="patient")
    assert dataset.labels.tolist() == LABELS
    assert dataset.groups.tolist() == [n // 2 for n in range(12)]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(f"S{number}", label) for number, label in enumerate(LABELS)], "no id in .* matches"),
        ([*PAIRS, ("GSM0", "normal")], "'GSM0' has two different labels"),
    ],
)
def test_labels_that_cannot_be_joined_are_refused(pairs, message, save):
    matrix = save(as_csv([["gene", *SAMPLES], *BY_GENE]))
    with pytest.raises(InputError, match=message):
        read(matrix, transpose=True, labels=save(as_csv(pairs), "labels.csv"))


def test_new_samples_may_come_either_way_round(save):
    labels = save(as_csv(PAIRS), "labels.csv")
    matrix = save(as_csv([["gene", *SAMPLES], *BY_GENE]))
    schema = read(matrix, transpose=True, labels=labels).schema
    assert read_new(matrix, schema, labelled=True).labels.tolist() == LABELS
    for text in ("gene,new\ngene7,2.5\ngene3,1.5\n", "sample,gene3,gene7\nnew,1.5,2.5\n"):
        new = read_new(save(text, "new.csv"), schema, needed=["gene3", "gene7"], labelled=False)
        assert new.number_columns(["gene3", "gene7"]).tolist() == [[1.5, 2.5]]
        assert new.ids.tolist() == ["new"]


def test_a_first_column_of_numbers_is_said_to_name_the_features(save):
    rows = [SAMPLES, *VALUES.T.tolist(), LABELS]
    dataset = read(save(as_csv(rows)), transpose=True, target="31")
    assert "Took the numbers under 'GSM0' to name the features." in dataset.notes


def labels_file(save):
    return save(as_csv(PAIRS), "labels.csv")


@pytest.mark.parametrize("needed", [["p1"], ["p0", "p1", "p2"]])
def test_features_are_known_by_the_column_whose_names_are_distinct(needed, save):
    header = ["symbol", "probe", *SAMPLES]
    rows = [[f"G{n // 2}", f"p{n}", *row[1:]] for n, row in enumerate(BY_GENE)]
    schema = read(save(as_csv([header, *rows])), transpose=True, labels=labels_file(save)).schema
    for order in (rows, rows[::-1], rows[:3]):
        new = read_new(save(as_csv([header, *order])), schema, needed=needed, labelled=False)
        np.testing.assert_array_equal(new.number_columns(["p1"]), VALUES[:, [1]])


def test_features_that_only_their_order_tells_apart_must_keep_it(save):
    header, rows = ["symbol", *SAMPLES], [["gene1", *BY_GENE[0][1:]], *BY_GENE[1:]]
    path = save(as_csv([header, *rows]))
    schema = read(path, transpose=True, labels=labels_file(save)).schema
    new = read_new(path, schema, needed=["gene1 (2)"], labelled=False)
    np.testing.assert_array_equal(new.number_columns(["gene1 (2)"]), VALUES[:, [1]])
    backwards = save(as_csv([header, *rows[::-1]]))
    assert read_new(backwards, schema, needed=["gene5"], labelled=False).n_rows == 12
    with pytest.raises(InputError, match="several features called 'gene1'"):
        read_new(backwards, schema, needed=["gene1"], labelled=False)


def test_no_row_of_a_matrix_is_an_id(save):
    genes = ["REF", "unnamed protein", "marker Lsf-Id", "NO"]
    rows = [[gene, *range(n, n + 12)] for n, gene in enumerate(genes)]
    dataset = read(
        save(as_csv([["gene", *SAMPLES], *rows])), transpose=True, labels=labels_file(save)
    )
    assert list(dataset.schema.features) == genes


@pytest.mark.parametrize(
    "above",
    [
        [
            ["!Sample_title", *SAMPLES[::-1]],
            ["!Sample_age", *range(12)],
            ["!Sample_state", *LABELS],
        ],
        [["batch", *"xxy" * 4], ["state", *LABELS]],
        [["age", *range(30, 42)], ["state", *LABELS]],
        [["#title", *SAMPLES[::-1]], ["#age", *range(12)], ["#state", *LABELS]],
    ],
)
def test_lines_above_a_matrix_describe_the_samples(above, save):
    path = save(as_csv([*above, ["ID_REF", *SAMPLES], *BY_GENE], delimiter="\t"))
    for labels in ({"labels": labels_file(save)}, {"target": above[-1][0]}):
        dataset = read(path, transpose=True, **labels)
        assert list(dataset.schema.features) == GENES
        assert (dataset.ids.tolist(), dataset.labels.tolist()) == (SAMPLES, LABELS)


@pytest.mark.parametrize("written", ["0 1", "tumour normal"])
def test_a_cls_file_labels_the_samples_in_their_order(written, save):
    rows = [["#1.2"], [30, 12], ["Name", "Description", *SAMPLES]]
    gct = save(as_csv(rows + [[gene, "na", *rest] for gene, *rest in BY_GENE], delimiter="\t"))
    labels = save("12 2 1\n# tumour normal\n" + f"{written} " * 6, "labels.cls")
    dataset = read(gct, transpose=True, labels=labels)
    assert (list(dataset.schema.features), dataset.labels.tolist()) == (GENES, LABELS)
    with pytest.raises(InputError, match=r"has 12 labels, but .* has 30 samples"):
        read(gct, labels=labels)
    with pytest.raises(InputError, match="holds only labels; give it to --labels"):
        read(labels)


def test_a_characteristic_is_found_by_its_key_in_whichever_line_it_is(save):
    states, line = ["case", "control"] * 4, "!Sample_characteristics_ch1"
    pairs = [[f"age: {30 + 7 * n}", f"status: {state}"] for n, state in enumerate(states)]
    pairs[3] = [pairs[3][1], ""]  # GEO moves a sample's other characteristics up
    rows = [[line, *cells] for cells in zip(*pairs, strict=True)]
    rows += [["ID_REF", *(f"GSM{n}" for n in range(8))]]
    rows += [[f"p{gene}_at", *np.random.default_rng(gene).random(8)] for gene in range(9)]
    path = save(as_csv(rows, delimiter="\t"))
    dataset = read(path, transpose=True, target="status", keep=["age"])
    assert dataset.labels.tolist() == states and len(dataset.schema.features) == 10
    np.testing.assert_array_equal(dataset.raw_columns(["age"])["age"][2:5], [44, np.nan, 58])
