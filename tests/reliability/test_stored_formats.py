"""What the first version of each format holds must open whole, for ever. Never remake the files."""

import shutil

import pytest

import mil_viewer
from mil_viewer.cohort.hdf5_features import read_hdf5
from mil_viewer.review.place import load_place
from mil_viewer.review.saved import Change, ReviewFile
from mil_viewer.store.folders import reviews_folder, settings_file
from mil_viewer.store.settings import load_settings

FINGERPRINT = "f00e43572626563d8df26a95f9e17b82"


@pytest.fixture
def review(stored):
    (reviews_folder() / "places").mkdir(parents=True)
    shutil.copy(stored / "review.geojson", reviews_folder() / f"{FINGERPRINT}.geojson")
    shutil.copy(stored / "place.json", reviews_folder() / "places" / f"{FINGERPRINT}-d3d99e8b.json")
    return ReviewFile(FINGERPRINT)


def test_a_review_opens_whole_and_again_after_a_save(review):
    for _ in range(2):
        loaded = ReviewFile(FINGERPRINT).load()
        excluded, focus, ruler, text = loaded.shapes.values()
        assert (excluded.role, excluded.reader, text.name) == ("exclude", "A", "Look here")
        assert (focus.class_name, focus.name, focus.colour) == ("tumor", "Fokus ü", (1, 2, 3))
        assert (focus.geometry.area, focus.extra) == (130**2 - 81, {"measurements": {"area": 2.5}})
        assert (ruler.kind, ruler.geometry.length) == ("ruler", 50)
        (verdict,), (finding,) = loaded.notes.verdicts, loaded.notes.findings
        assert (verdict.label, verdict.note, verdict.blind) == ("tumor", "A note", True)
        assert finding.is_confirmed and loaded.notes.bookmarks["Edge"].angle == 15
        review.save([Change()])
    place = load_place(FINGERPRINT, "A")
    assert (place.camera.x, place.seen) == (4, [1, 7])


def test_a_model_and_its_features_give_the_prediction_that_they_gave(review, stored):
    model = mil_viewer.load_model(stored / "model.safetensors", precision="float32")
    assert model.card.calibration.min_probability == 0.7 and model.card.notes and model.card.tables
    for features in (None, stored / "slide.h5"):
        result = mil_viewer.analyze(stored / "slide.tif", model, features=features)
        assert result.probabilities == pytest.approx([0.374033, 0.625967], abs=1e-4)
        assert (len(result.patches), result.edits.excluded) == (15, 1)
    assert read_hdf5(stored / "slide.h5").provenance.own.mpp == 0.5


def test_settings_open_whole(stored):
    shutil.copy(stored / "settings.json", settings_file())
    settings = load_settings()
    assert (settings.theme, settings.reader, settings.default_model) == ("light", "A", "demo")
    assert settings.blind and settings.show_names and settings.layout.hidden == ["Layers"]
    assert (settings.recent_slides, settings.training_form) == (["slide.tif"], {"name": "Mine"})
