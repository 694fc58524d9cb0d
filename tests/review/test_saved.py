from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from samples import read_csv, result_from

from mil_viewer import MilViewerError, analyze, open_slide
from mil_viewer.explain.reviewed import ReviewedFindings
from mil_viewer.review import editing
from mil_viewer.review.records import FindingVerdict, SlideVerdict
from mil_viewer.review.saved import Change, ReviewFile
from mil_viewer.review.shapes import Kind, Role, Shape
from mil_viewer.review.sharing import export_reviews, import_reviews

SLIDE = "ab" * 16


def box(*edges, **fields):
    return Shape(shapely.box(*edges), Kind.RECTANGLE, **fields)


def adding(*shapes, **others):
    return [Change({shape.id: shape for shape in shapes}, **others)]


def test_two_windows_on_one_slide_keep_each_others_work():
    first, second = ReviewFile(SLIDE), ReviewFile(SLIDE)
    for step in range(4):
        (first, second)[step % 2].save(adding(box(0, 0, step + 1, 1)))
    assert [s.geometry.area for s in ReviewFile(SLIDE).load().shapes.values()] == [1, 2, 3, 4]


@pytest.mark.parametrize("content", ['{"format_version": 1, "feat', '{"format_version": 9}'])
def test_a_damaged_or_newer_review_is_reported_and_left_alone(content):
    file = ReviewFile(SLIDE)
    file.path.parent.mkdir()
    file.path.write_text(content)
    with pytest.raises(MilViewerError, match=r"damaged|newer"):
        file.save(adding(box(0, 0, 1, 1)))
    assert file.path.read_text() == content


def test_reviews_merge_across_machines_keeping_each_readers(tmp_path, monkeypatch):
    shared = box(0, 0, 1, 1)
    for reader, shape in (("A", shared), ("B", replace(shared, name="changed"))):
        monkeypatch.setenv("MIL_VIEWER_HOME", str(tmp_path / reader))
        ReviewFile(SLIDE).save(
            adding(shape, verdicts=(SlideVerdict(reader=reader, label=reader * 2),))
        )
        assert export_reviews([SLIDE, "cd" * 16], tmp_path / "stick") == 1
    for _ in range(2):
        import_reviews(tmp_path / "stick")
        review = ReviewFile(SLIDE).load()
        assert [(v.reader, v.label) for v in review.notes.verdicts] == [("A", "AA"), ("B", "BB")]
        assert sorted(shape.name for shape in review.shapes.values()) == ["", "changed"]


def test_saved_regions_apply_everywhere_and_are_declared(cli, node, demo_model, tmp_path):
    plain = analyze(node, demo_model)
    regions = (
        box(512, 512, 1536, 1536, role=Role.EXCLUDE),
        box(2816, 0, 3072, 128, role=Role.INCLUDE),
    )
    with open_slide(node) as slide:
        ReviewFile(slide.fingerprint).save(adding(*regions))
    edited = analyze(node, demo_model)
    assert edited.verdict.prediction == "granuloma" and edited.edits.included == 2
    assert len(edited.patches) == len(plain.patches) - edited.edits.excluded + 2
    assert (
        edited.verdict.edited
        == f"{edited.edits.excluded} patches excluded and 2 patches added by hand"
    )
    for extra, expected in (((), edited), (("--ignore-review",), plain)):
        cli("predict", node, "--model", "demo", "--out", tmp_path, *extra)
        (row,) = read_csv(tmp_path / "predictions.csv")
        assert (row["prediction"], int(row["excluded_patches"])) == (
            expected.likeliest_class,
            expected.edits[0],
        )


def test_a_slide_that_is_mostly_tumour_has_one_whole_finding():
    rng = np.random.default_rng(0)
    log_odds = np.where(rng.random((40, 40)) < 0.9, rng.uniform(1, 9, (40, 40)), -4)
    result = result_from(log_odds, attention=log_odds / 3)
    assert np.mean(result.shapley[log_odds.ravel() > 0, 1] < 0) > 0.05
    assert [len(each.members) for each in result.findings] == [np.sum(log_odds > 0)]


def test_findings_are_measured_and_a_ruler_on_one_sets_the_category():
    log_odds = [[5, 5, 5, 5, -5, -5]] * 3 + [[-5] * 6] * 2
    result = result_from(log_odds, size=1000)
    result = replace(result, card=result.card.model_copy(update={"tissue": "Lymph nodes"}))
    reviewed = ReviewedFindings(result, [], mpp=1)
    assert reviewed.sizes(0) == ("5.00 mm", "12 mm²")

    def category(length, y=500):
        return reviewed.measured_category(
            [Shape(shapely.LineString([(0, y), (length, y)]), Kind.RULER)]
        )

    found = [category(length).split(",")[0] for length in (200, 201, 2000, 2001)]
    assert found == [
        "Isolated tumour cells",
        "Micrometastasis",
        "Micrometastasis",
        "Macrometastasis",
    ]
    assert category(3000, y=4500) == ""
    outline = reviewed.outline(0).wkt
    reviewed.take(
        FindingVerdict(reader="A", class_name="tumor", outline=outline, is_confirmed=False)
    )
    assert reviewed.states == {0: False} and category(3000) == ""


@given(st.sampled_from([Kind.RECTANGLE, Kind.ELLIPSE]), st.integers(0, 359), st.integers(0, 3))
def test_a_box_drawn_in_a_turned_view_resizes_about_its_opposite_corner(kind, angle, handle):
    far = shapely.affinity.rotate(shapely.Point(300, 100), -angle, (0, 0)).coords[0]
    shape = Shape(editing.drawn_geometry(kind, [(0, 0), far], angle), kind)
    corners = editing.handles_of(shape)
    fixed = corners[(handle + 2) % 4]
    doubled = editing.with_handle_moved(shape, handle, tuple(2 * corners[handle] - fixed))
    assert doubled.geometry.area == pytest.approx(4 * shape.geometry.area, rel=1e-4)
    assert abs(editing.handles_of(doubled) - fixed).sum(axis=1).min() < 1e-2
