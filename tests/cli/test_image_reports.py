import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

QUICK = "--network resmlp --width 128 --depth 2 --batch 128 --threads 1"


def shaded(rng, count, level):
    return (level + rng.integers(0, 64, (count, 4, 4, 1))).astype(np.uint8)


@pytest.fixture
def two_classes(run, rng):
    for name, level in [("<day>", 180), ("night", 10)]:
        (run.folder / "photos" / name).mkdir(parents=True)
        for i, image in enumerate(shaded(rng, 400, level)):
            Image.fromarray(image[..., 0]).save(run.folder / "photos" / name / f"{i}.png")
    run(f"train photos --labels folders -o m.safetensors --steps 400 {QUICK}")
    return run


def test_a_model_that_generalises_is_near_its_floors(two_classes):
    result = two_classes("eval m.safetensors photos")
    assert result["class_agreement"] == {"value": 1, "floor": 1}
    assert result["copied_share"] == {"value": 0, "floor": 0}
    assert result["nearest_training_row"]["value"] == pytest.approx(result["nearest_training_row"]["floor"], rel=0.25)
    assert result["by_steps"][0]["sliced_wasserstein"] > 2 * result["sliced_wasserstein"]["value"]


@pytest.mark.parametrize("flips", ["yes", "no"])
def test_a_model_of_six_images_is_seen_to_copy_them(run, rng, flips):
    images = rng.integers(0, 256, (406, 4, 4), dtype=np.uint8)
    run.save("six.npy", images[:6])
    run.save("unseen.npy", images[6:])
    run(f"train six.npy -o m.safetensors --steps 600 --weight-decay 0 --flips {flips} {QUICK}")
    result = run("eval m.safetensors unseen.npy --data six.npy")
    assert result["copied_share"]["value"] > 0.6
    assert result["copied_share"]["floor"] == 0


def test_listed_pairs_are_scored_against_their_own_images(run, rng):
    images = shaded(rng, 600, 20)
    run.save("dark.npy", images)
    run.save("bright.npy", images + 100)
    run(f"train bright.npy --source dark.npy --coupling paired -o m.safetensors --steps 300 {QUICK}")
    assert run("eval m.safetensors bright.npy --source dark.npy")["paired_error"]["value"] < 5
    run("report m.safetensors bright.npy --source dark.npy -o report.html")
    assert "From source to image" in (run.folder / "report.html").read_text()


def test_the_picture_has_a_row_for_each_class_with_real_images_on_the_left(two_classes):
    two_classes("report m.safetensors photos --guidance 1.2 -o both.png")
    picture = np.asarray(Image.open(two_classes.folder / "both.png"))
    assert picture.shape == (2 * 6 - 2, 17 * 6 - 2)
    for left in (0, 9 * 6):
        assert picture[:4, left : left + 4].mean() > 170 > 85 > picture[6:, left : left + 4].mean()


def test_the_page_holds_its_images_and_keeps_class_names_as_text(two_classes):
    two_classes("report m.safetensors photos/ -o report.html")
    page = (two_classes.folder / "report.html").read_text()
    for part in ("<h1>photos</h1>", "Nearest training images", "From noise to image", "Fewer steps", "&#60;day&#62;"):
        assert part in page
    assert "<day>" not in page
    images = [
        Image.open(io.BytesIO(base64.b64decode(text, validate=True))) for text in re.findall('base64,(.*?)"', page)
    ]
    assert len(images) > 200
    assert {np.asarray(image).shape for image in images} == {(4, 4)}
