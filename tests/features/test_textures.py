import pickle
import shutil

import numpy as np
import pytest
from PIL import Image
from skimage.feature import local_binary_pattern

from swarm_ray.config.data import DataOptions
from swarm_ray.data import read_new
from swarm_ray.errors import InputError
from swarm_ray.features import extract, fit_encoder
from tests.data.samples import read

OPTIONS = DataOptions(images={"size": 32, "grid": 2})
PIXELS = np.random.default_rng(0).integers(0, 256, (34, 34), dtype=np.uint8)


@pytest.fixture
def folder(tmp_path):
    for label, pixels in (("noise", PIXELS), ("stripes", np.tile(PIXELS[0], (34, 1)))):
        (tmp_path / "set" / label).mkdir(parents=True)
        for number in range(2):
            Image.fromarray(np.roll(pixels, number)).save(tmp_path / f"set/{label}/{number}.png")
    return tmp_path / "set"


def test_features_are_regional_histograms_of_patterns(folder):
    encoder, matrix = fit_encoder(read(folder), OPTIONS)
    patterns = local_binary_pattern(PIXELS, 8, 1, "nri_uniform")[1:-1, 1:-1]
    expected = np.bincount(patterns[:16, 16:].astype(int).ravel(), minlength=59) / 256
    start = encoder.find("lbp_r1c2_0")
    np.testing.assert_allclose(matrix.values[0, start : start + 59], expected)
    assert matrix.values.shape == (4, 4 * 59)


def test_grey_colour_transparent_deep_and_turned_pictures_agree(folder, tmp_path):
    dataset = read(folder)
    encoder, matrix = fit_encoder(dataset, OPTIONS)
    new, grey = tmp_path / "new", Image.fromarray(PIXELS)
    new.mkdir()
    grey.convert("RGB").save(new / "colour.BMP")
    grey.convert("P").save(new / "palette.gif")
    Image.fromarray(PIXELS.astype(np.uint16) * 200).save(new / "deep.tif")
    Image.fromarray(np.dstack([0 * PIXELS] * 3 + [255 - PIXELS])).save(new / "transparent.png")
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down
    grey.rotate(180).save(new / "turned.png", exif=exif)
    pictures = read_new(str(new), dataset.schema, labelled=False)
    np.testing.assert_allclose(encoder.transform(pictures).values, matrix.values[[0] * 5])
    assert pictures.ids[0] == "colour.BMP"


@pytest.mark.parametrize("size", [(1, 1), (900, 3)])
def test_one_picture_of_any_size_can_be_predicted(size, folder, tmp_path):
    dataset = read(folder)
    Image.new("CMYK", size).save(tmp_path / "one.jpg")
    picture = read_new(tmp_path / "one.jpg", dataset.schema, labelled=False)
    assert fit_encoder(dataset, OPTIONS)[0].transform(picture).values.sum() == pytest.approx(4)


@pytest.mark.parametrize("kept", [0, 200])
def test_a_broken_picture_is_named(kept, folder):
    (folder / "noise/broken.png").write_bytes((folder / "noise/0.png").read_bytes()[:kept])
    with pytest.raises(InputError, match=r"broken\.png is not a readable picture"):
        extract(read(folder), OPTIONS)


def test_other_files_are_passed_over_and_reported(folder):
    (folder / "noise/notes.txt").write_text("about these pictures")
    (folder / "noise/Thumbs.db").write_text("")
    dataset = read(folder)
    assert dataset.n_rows == 4 and dataset.notes[0].endswith(": 'noise/notes.txt'.")


def test_tasks_need_no_shared_disk(folder):
    dataset = read(folder)
    expected = fit_encoder(dataset, OPTIONS)[1].values

    def elsewhere(function, items):
        function, items = pickle.loads(pickle.dumps((function, items)))
        shutil.rmtree(folder)
        return [function(item) for item in items]

    rows = np.array([3, 0])
    extracted = extract(dataset, OPTIONS, elsewhere).take(rows)
    np.testing.assert_array_equal(fit_encoder(extracted, OPTIONS)[1].values, expected[rows])
