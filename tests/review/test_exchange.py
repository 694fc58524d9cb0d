import json
from collections import Counter
from xml.etree import ElementTree

import pytest
import shapely

from mil_viewer import MilViewerError
from mil_viewer.review.exchange import read_annotations, write_annotations
from mil_viewer.review.shapes import Kind, Role, Shape, ellipse_within, solid
from mil_viewer.slide.geometry import Rect

PUBLISHED = {
    "CMU-1-JP2K-33005.xml": {
        "polygon ": 2,
        "ellipse Necrosis": 1,
        "polygon Fold": 1,
    },
    "CMU-1_classification.xml": {"polygon malignant": 2, "polygon benign": 2, "point benign": 1},
    "TCGA-EJ-5518-01Z-00-DX1.xml": {"polygon CaP": 2, "polygon ": 2},
    "camelyon16-tumor_085.xml": {"polygon metastasis": 50},
    "dlup-qupath05.geojson": {"polygon ": 3},
    "histoqc-geojson_example.json": {"polygon Tumor": 1, "polygon Invborder": 1},
    "histoqc-holed.geojson": {"polygon ": 1},
    "luna-test_cell_detections.geojson": {"rectangle Other": 1, "polygon Other": 1},
}
HOLED = shapely.box(0, 0, 100, 100) - shapely.box(40, 40, 60, 60)
OURS = [
    Shape(
        HOLED, Kind.POLYGON, "Tumor & <stroma>", "a name", (1, 2, 3), role=Role.EXCLUDE, reader="A"
    ),
    Shape(ellipse_within([(5, 5), (45, 25)]), Kind.ELLIPSE, colour=(9, 8, 7)),
    Shape(shapely.box(45, 45, 55, 55), Kind.RECTANGLE, "Tumor", colour=(200, 0, 0)),
    Shape(shapely.LineString([(0, 0), (3.25, 4)]), Kind.RULER),
    Shape(shapely.LineString([(9, 9), (3, 4)]), Kind.ARROW),
    Shape(shapely.Point(7, 8), Kind.TEXT, name="Mitosis?"),
]


def described(shapes):
    return [
        (s.geometry.wkt, s.kind, s.class_name, s.name, s.role, s.reader, s.extra) for s in shapes
    ]


def by_class(shapes):
    names = {shape.class_name for shape in shapes}
    return {
        n: shapely.union_all([solid(s.geometry) for s in shapes if s.class_name == n])
        for n in names
    }


def read(path, content, bounds=None):
    path.write_text(content)
    return read_annotations(path, bounds)


def assert_round_trips(shapes, folder):
    write_annotations(folder / "out.geojson", shapes)
    assert described(read_annotations(folder / "out.geojson")) == described(shapes)
    write_annotations(folder / "out.xml", shapes)
    before, after = by_class(shapes), by_class(read_annotations(folder / "out.xml"))
    assert before.keys() == after.keys() and all(before[n].equals(after[n]) for n in before)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files_import_and_survive_a_round_trip(data, tmp_path, name):
    assert {path.name for path in (data / "annotations").iterdir()} == set(PUBLISHED)
    shapes = read_annotations(data / "annotations" / name)
    assert Counter(f"{shape.kind} {shape.class_name}" for shape in shapes) == PUBLISHED[name]
    assert_round_trips(shapes, tmp_path)


def test_holes_colours_and_measurements_come_through(data):
    def first(name):
        return read_annotations(data / "annotations" / name)[0]

    assert first("histoqc-holed.geojson").geometry.interiors
    assert first("histoqc-geojson_example.json").colour == (200, 0, 0)
    assert (
        "Detection probability" in first("luna-test_cell_detections.geojson").extra["measurements"]
    )


def test_our_own_shapes_survive_and_suit_qupath_and_asap(tmp_path):
    assert_round_trips(OURS, tmp_path)
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert features[0]["properties"]["classification"]["color"] == [1, 2, 3]
    assert features[1]["geometry"]["isEllipse"]
    root = ElementTree.parse(tmp_path / "out.xml")
    used = {each.get("PartOfGroup") for each in root.iter("Annotation")} - {"None"}
    assert used == {group.get("Name") for group in root.iter("Group")}


def test_geojson_counts_from_the_scanned_area_as_qupath_does(tmp_path):
    bounds, path = Rect(2000, 25_000, 2600, 1900), tmp_path / "a.geojson"
    for written in ([100, 200], [2100, 25_200]):
        (shape,) = read(path, json.dumps({"type": "Point", "coordinates": written}), bounds)
        assert shape.geometry.coords[0] == (2100, 25_200)
    write_annotations(path, [shape], bounds)
    assert json.loads(path.read_text())["features"][0]["geometry"]["coordinates"] == [100, 200]
    assert read_annotations(path)[0].geometry.equals(shape.geometry)


def vertices(tag, low, high):
    corners = ((low, low), (high, low), (high, high), (low, high))
    return "".join(f'<{tag} Order="{n}" X="{x}" Y="{y}"/>' for n, (x, y) in enumerate(corners))


def test_camelyon_exclusions_and_negative_regions_become_holes(tmp_path):
    groups = (("_0", 0, "100,0"), ("_2", 40, 60), ("_1", 45, 55))
    asap = "".join(
        f'<Annotation Type="Polygon" PartOfGroup="{g}">{vertices("Coordinate", *ends)}</Annotation>'
        for g, *ends in groups
    )
    shapes = read(tmp_path / "a.xml", f"<ASAP_Annotations>{asap}</ASAP_Annotations>")
    assert [(s.class_name, s.geometry.area) for s in shapes] == [("Tumor", 9600), ("Tumor", 100)]
    regions = f"<Region>{vertices('V', 0, 100)}</Region>"
    regions += f'<Region NegativeROA="1">{vertices("V", 40, 60)}</Region>'
    layer = (
        f'<Annotations><Annotation Name="T" LineColor="255">{regions}</Annotation></Annotations>'
    )
    (shape,) = read(tmp_path / "b.xml", layer)
    assert shape.geometry.equals(HOLED) and (shape.class_name, shape.colour) == ("T", (255, 0, 0))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ('{"type": "Feat', "not whole JSON"),
        ("<Annotations><Annot", "not whole XML"),
        ("<html/>", "neither ASAP"),
        ('{"a": 1}', "malformed"),
        ('{"type": "Point", "coordinates": [1e300, 0]}', "cannot lie on a slide"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(7),
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(MilViewerError, match=rf"^bad\.json.*{message}"):
        read(tmp_path / "bad.json", content)


def test_convert_on_the_command_line(cli, tmp_path):
    write_annotations(tmp_path / "in.geojson", OURS[:1])
    assert cli("annotations", "convert", tmp_path / "in.geojson", tmp_path / "out.xml")[0] == 0
    assert read_annotations(tmp_path / "out.xml")[0].geometry.equals(HOLED)
    assert cli("annotations", "convert", tmp_path / "out.xml", tmp_path / "out.xml")[0] == 1
