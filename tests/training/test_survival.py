import json

import numpy as np
import pytest
from PIL import Image
from samples import followed_cohort

import mil_viewer
from mil_viewer.training.survival import concordance, kaplan_meier


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    return followed_cohort(tmp_path_factory.mktemp("followed"))


def options(folder):
    return "--features", folder / "features", "--time-column", "months", "--event-column", "status"


def test_a_survival_model_ranks_slides_and_explains_their_risk(cli, followed, tmp_path):
    out, table = tmp_path / "m.safetensors", followed / "times.csv"
    quick = "--learning-rate", 2e-3, "--max-epochs", 4
    assert cli("train", table, *options(followed), *quick, "--out", out)[0] == 0
    figure = json.loads(out.with_suffix(".metrics.json").read_text())["concordance"]
    assert figure > 0.8
    with Image.open(tmp_path / "m.evaluation" / "kaplan-meier.png") as plot:
        assert np.asarray(plot).std() > 10
    assert cli("evaluate", out, table, *options(followed), "--out", tmp_path / "e")[0] == 0
    assert json.loads((tmp_path / "e" / "metrics.json").read_text())["concordance"] == figure

    low, high = (mil_viewer.analyze(followed / "features" / f"s0_{n}.h5", out) for n in (0, 9))
    assert low.logits[0] < 0 < high.logits[0] == pytest.approx(high.shapley.sum(), abs=1e-4)
    assert high.shapley[:, 0].argmax() < 10 and "risk" in high.verdict.headline.lower()


@pytest.mark.parametrize(
    ("cells", "cause"), [("soon,1", "“soon” for a time"), ("-3,1", "“-3”"), ("3,2", "an event")]
)
def test_a_cell_that_is_no_time_or_event_is_refused_by_line(cli, followed, tmp_path, cells, cause):
    lines = (followed / "times.csv").read_text().splitlines()
    (tmp_path / "t.csv").write_text("\n".join([*lines[:4], f"s0_3,{cells}", *lines[5:]]))
    status, _, said = cli("train", tmp_path / "t.csv", *options(followed), "--dry-run")
    assert status == 1 and "Line 5" in said and cause in said


def test_a_table_in_words_and_decimal_commas_reads_the_same(cli, followed, tmp_path):
    text = (followed / "times.csv").read_text() + "\n"
    for old, new in {",1\n": ",Dead\n", ",0\n": ",ALIVE\n", ",": ";", ".": ","}.items():
        text = text.replace(old, new)
    (tmp_path / "times.csv").write_text(text)
    clean, messy = (
        cli("train", folder / "times.csv", *options(followed), "--dry-run")[:2]
        for folder in (followed, tmp_path)
    )
    assert clean == messy and clean[0] == 0


def test_concordance_and_kaplan_meier_on_a_worked_case():
    times, events = np.array([1.0, 2, 3, 4]), np.array([1, 0, 1, 1])
    # The pairs are 1-2, 1-3, 1-4 and 3-4: one is tied in the first case, and wrong next.
    assert concordance(times, events, np.array([5.0, 1, 5, 4])) == 0.875
    assert concordance(times, events, np.array([5.0, 1, 2, 3])) == 0.75
    at, surviving = kaplan_meier(times, events)
    assert dict(zip(at, surviving, strict=True)) == {0: 1, 1: 0.75, 2: 0.75, 3: 0.375, 4: 0}
