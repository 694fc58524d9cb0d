from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mil_viewer import MilViewerError
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.matching import Entry
from mil_viewer.cohort.splits import apply_split_file, cross_validation, split_cohort


def cohort(seed=0, patients=120):
    rng = np.random.default_rng(seed)
    return [
        Entry(
            name, Path(f"{name}.svs"), "aaaaaaabbc"[patient % 10], f"p{patient}", f"s{patient % 13}"
        )
        for patient in range(patients)
        for name in (f"s{patient}_{n}" for n in range(rng.integers(1, 4)))
    ]


def split(entries, seed=0, by_site=False, hold_out=True):
    return split_cohort(entries, seed, by_site=by_site, hold_out=hold_out)


@given(st.integers(0, 999), st.booleans())
def test_no_patient_or_site_is_in_two_parts_and_no_slide_is_lost(seed, by_site):
    entries = cohort(seed)
    parts = split(entries, seed, by_site).values()
    assert sorted(e.slide_id for part in parts for e in part) == sorted(e.slide_id for e in entries)
    groups = [{e.site if by_site else e.patient for e in part} for part in parts]
    assert sum(map(len, groups)) == len(set.union(*groups))


@given(st.integers(0, 999))
def test_each_class_is_split_in_proportion(seed):
    entries = cohort(seed, patients=300)
    tested = split(entries, seed)[Part.TEST]
    for label in "abc":
        share = sum(e.label == label for e in tested) / sum(e.label == label for e in entries)
        assert share == pytest.approx(0.15, abs=0.04)


def test_the_seed_decides_the_split():
    assert split(cohort(), 1) == split(cohort(), 1) != split(cohort(), 2)


def test_a_given_test_split_is_honoured_and_kept_out_of_every_fold():
    entries = [replace(e, part=Part.TEST if e.site == "s3" else Part.TRAIN) for e in cohort()]
    parts = split(entries, hold_out=False)
    assert parts[Part.TEST] == [e for e in entries if e.site == "s3"] and parts[Part.VALID]
    folds = cross_validation(parts, 4, 0, by_site=False)
    tested = sorted(e.slide_id for fold in folds for e in fold[Part.TEST])
    assert tested == sorted(e.slide_id for e in entries if e.site != "s3")
    assert not any(e.site == "s3" for fold in folds for part in fold.values() for e in part)


def test_a_given_split_that_leaks_names_the_patient():
    entries = [replace(e, part=Part.TRAIN) for e in cohort()]
    entries.append(Entry("extra", Path("extra.svs"), "a", "P5", part=Part.TEST))
    with pytest.raises(MilViewerError, match=r"patients in two parts: p5\.$"):
        split(entries)


def test_a_class_with_one_patient_is_refused():
    with pytest.raises(MilViewerError, match="no rare"):
        split([*cohort(), Entry("x", Path("x.svs"), "rare", "x")])


@pytest.mark.parametrize(
    "content",
    [
        ",train,val,test\n0,s0_0,s1_0,s2_0\n1,s3_0,,\n",
        ",train,val,test\ns0_0,True,False,False\ns1_0,False,True,False\n"
        "s2_0,False,False,True\ns3_0,True,False,False\n",
    ],
)
def test_both_of_clams_split_files_are_read(tmp_path, content):
    (tmp_path / "splits.csv").write_text(content)
    entries = apply_split_file(cohort(), tmp_path / "splits.csv")
    parts = {entry.slide_id: entry.part for entry in entries if entry.part}
    assert parts == {"s0_0": "train", "s1_0": "valid", "s2_0": "test", "s3_0": "train"}
