from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from mil_viewer import MilViewerError
from mil_viewer.cohort.columns import ColumnChoices
from mil_viewer.cohort.labels import read_labels, usual_negative
from mil_viewer.cohort.matching import match_cohort

CLEAN = "slide_id,case_id,label,split\n007,p1,tumor,train\n1.10,Zoë,normal,test\n"
EXPECTED = [("007", "p1", "tumor", "train"), ("1.10", "Zoë", "normal", "test")]


def labels(path, content=None, **choices):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labels(path, ColumnChoices(**choices))


def cells(table):
    return [(row.slide, row.patient, row.label, row.part) for row in table.rows]


def matched(tmp_path, content, *names):
    files = {Path(name).with_suffix("").as_posix(): Path("/lab") / name for name in names}
    return match_cohort(labels(tmp_path / "t.csv", content), files)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Slides\nExported on Monday, by us\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace(",", " , ").replace("slide_id", "Slide ID").replace("label", "LABEL"),
        CLEAN.replace("train", "Training").replace("tumor", '"tumor"').replace("\n", ",\n"),
        "```csv\n" + CLEAN.replace("tumor", "tumor\0") + "```",
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_tables_as_people_save_them_read_alike(tmp_path, content):
    assert cells(labels(tmp_path / "t.csv", content)) == EXPECTED


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Our cohort"], [], ["Slide", "Diagnosis"], [12.0, 1], ["007", 0.0]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert cells(labels(tmp_path / "t.xlsx")) == [("12", "", "1", None), ("007", "", "0", None)]


def test_spellings_of_one_label_merge_but_signs_do_not(tmp_path):
    table = labels(tmp_path / "t.csv", "slide,label\na,HER2+\nb,her2+\nc,HER2-\nd,HER2+\ne,N/A\n")
    assert [row.label for row in table.rows] == ["HER2+", "HER2+", "HER2-", "HER2+", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("foo,bar\n1,2\n", "no slide or patient column.*foo, bar"),
        ("slide,type,class\na,b,c\n", "“type” or “class”.*--label-column.*slide, type, class"),
        ("slide,age,sex\na,1,f\n", "usual name for the label.*slide, age, sex"),
        ("slide,label,split\na,b,train\nc,d,trian\n", "Line 3.*“trian”"),
        ("slide,label\na,tumour, grade 2\n", "Line 2.*more cells"),
        ('slide,label\na,"tumour\nb,normal\n', "never closed"),
        ("id,patient,label\n1,a,b\n", "--slide-column"),
    ],
)
def test_unclear_tables_name_the_cause(tmp_path, content, message):
    with pytest.raises(MilViewerError, match=message):
        labels(tmp_path / "t.csv", content)


def test_ids_match_with_or_without_extension_case_folder_or_zeros(tmp_path):
    content = "slide,label\nA.SVS,x\nD:\\scans\\b.v2.ndpi,x\n7,y\nleft/c,y\ngone,x\ne,\n"
    names = ("a.svs", "b.v2.ndpi", "007.svs", "left/c.svs", "right/c.svs", "e.svs")
    cohort = matched(tmp_path, content, *names)
    assert [entry.slide_id for entry in cohort.entries] == ["007", "a", "b.v2", "left/c"]
    assert [row.slide for row in cohort.unmatched_rows + cohort.unlabelled_rows] == ["gone", "e"]
    assert cohort.unmatched_slides == ["right/c"]


def test_a_name_that_fits_two_slides_and_rows_that_disagree_are_refused(tmp_path):
    with pytest.raises(MilViewerError, match="any of left/c, right/c"):
        matched(tmp_path, "slide,label\nc,x\n", "left/c.svs", "right/c.svs")
    with pytest.raises(MilViewerError, match=r"Lines 2 and 3.*disagree about a"):
        matched(tmp_path, "slide,label\na,x\na.svs,y\n", "a.svs")


def test_a_patient_table_joins_to_each_patients_slides(tmp_path):
    names = ("P1_a.svs", "P1_b.svs", "P10_a.svs", "P1-2_a.svs", "P3/he.svs")
    cohort = matched(tmp_path, "patient,label\nP1,x\nP1-2,y\nP3,y\n", *names)
    joined = {entry.slide_id: entry.patient for entry in cohort.entries}
    assert joined == {"P1_a": "P1", "P1_b": "P1", "P1-2_a": "P1-2", "P3/he": "P3"}


def test_tcga_barcodes_give_the_patient_and_site(tmp_path):
    name = "TCGA-A1-A0SB-01Z-00-DX1"
    (entry,) = matched(tmp_path, f"slide,label\n{name},x\n", f"{name}.0f-3a.svs").entries
    assert (entry.patient, entry.site) == ("TCGA-A1-A0SB", "A1")


def test_the_negative_class_is_found_only_where_it_is_plain():
    found = [usual_negative(each.split()) for each in ("tumor Normal", "0 1", "0 1 2", "LUAD LSCC")]
    assert found == ["Normal", "0", None, None]


def test_published_tables(data):
    folder = data / "tables"

    def counts(name, **choices):
        return Counter(row.label for row in labels(folder / name, **choices).rows)

    assert counts("clam-tumor_subtyping_dummy_clean.csv").total() == 500
    assert set(counts("slideflow-lung_labels.csv")) == {"adenocarcinoma", "squamous"}
    assert set(counts("snuffy-camelyon16-reference.csv", label="type")) == {"normal", "tumor"}
    assert set(counts("kather-tcga-liu.xlsx", label="msi status")) <= {"MSS", "MSI-L", "MSI-H", ""}
    for ambiguous in ("snuffy-camelyon16-reference.csv", "kather-tcga-liu.xlsx"):
        with pytest.raises(MilViewerError, match=r"--label-column\. Its columns are"):
            counts(ambiguous)
    table = labels(folder / "camelyon17-stage_labels.csv")
    names = [f"patient_{p:03d}_node_{n}" for p in range(100) for n in range(5)]
    entries = match_cohort(table, {name: Path(f"{name}.tif") for name in names}).entries
    assert {entry.label for entry in entries} == {"negative", "itc", "micro", "macro"}
    assert (len(entries), len({entry.patient for entry in entries})) == (500, 100)
