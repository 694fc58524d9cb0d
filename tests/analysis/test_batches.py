import shutil
import subprocess
import sys
import time

import distributed
import h5py
import numpy as np
import pytest
from samples import read_csv

from mil_viewer import analyze
from mil_viewer.analysis.batch import run_batch
from mil_viewer.analysis.executors import process_per_device
from mil_viewer.analysis.reading import explain_bag
from mil_viewer.analysis.tasks import Extract
from mil_viewer.cohort.hdf5_features import read_hdf5
from mil_viewer.model.device import available_devices
from mil_viewer.model.encoder_sources import resolve_recipe
from mil_viewer.store.cache_limit import trim


def test_extract_resumes_skips_bad_slides_and_feeds_the_same_result(
    cli, node, demo_model, tmp_path
):
    slides, out = tmp_path / "slides", tmp_path / "out"
    slides.mkdir()
    shutil.copy(node, slides)
    (slides / "bad.svs").write_text("nothing")
    command = ("extract", slides, "--out", out, "--encoder", "demo")
    status, _, err = cli(*command)
    assert status == 1 and "bad.svs cannot be opened" in err
    from_file = explain_bag(demo_model, read_hdf5(out / "node.h5").bag())
    assert np.array_equal(from_file.shapley, analyze(node, demo_model).shapley)
    with h5py.File(out / "node.h5") as file:
        assert file["features"].dtype == np.float32 and file["features"].attrs["encoder"] == "demo"
        assert file["coords"].attrs["patch_size_level0"] == 128
    before = (out / "node.h5").stat().st_mtime_ns
    assert "node: already extracted" in cli(*command)[2]
    assert "choose another folder" in cli(*command, "--patch-um", 100)[2]
    assert (out / "node.h5").stat().st_mtime_ns == before


def test_a_process_for_each_device_gives_the_same_features(
    node, healthy_node, demo_model, tmp_path
):
    slides = {"a": node, "b": healthy_node}
    with process_per_device((available_devices() * 2)[:2]) as executor:
        outcomes = dict(run_batch(Extract(resolve_recipe("demo"), tmp_path), slides, executor))
    assert all(outcomes[name].is_whole for name in slides)
    assert (
        explain_bag(demo_model, read_hdf5(tmp_path / "a.h5").bag()).verdict.prediction
        == "carcinoma"
    )


@pytest.fixture
def cluster():
    """A real scheduler and two worker processes, on loopback only."""
    with distributed.LocalCluster(
        0, host="127.0.0.1", dashboard_address=None, n_workers=0
    ) as local:
        options = ("--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1")
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        workers = {name: subprocess.Popen([*command, *options, f"--name={name}"]) for name in "ab"}
        try:
            with distributed.Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield local, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def test_a_cluster_finishes_although_a_worker_is_killed_midway(
    cluster, cli, synthetic_cohort, tmp_path
):
    local, workers = cluster
    slides, on_cluster = synthetic_cohort / "slides", ("--scheduler", local.scheduler_address)
    command = ["predict", slides, "--model", "demo", "--out", tmp_path / "cluster", *on_cluster]
    run = subprocess.Popen([sys.executable, "-m", "mil_viewer", *command])
    try:
        while run.poll() is None and len(list(tmp_path.glob("cluster/*/patches.csv"))) < 2:
            time.sleep(0.01)
        busy = [each.name for each in list(local.scheduler.workers.values()) if each.processing]
        workers[busy[0]].kill()
        assert len(list(tmp_path.glob("cluster/*/patches.csv"))) < 15
        assert run.wait(timeout=240) == 0
    finally:
        run.kill()
    trim(0)
    cli("predict", slides, "--model", "demo", "--out", tmp_path / "here")
    there, here = (read_csv(tmp_path / name / "predictions.csv") for name in ("cluster", "here"))
    assert [row["prediction"] for row in there] == ["normal", "carcinoma", "granuloma"] * 5
    for first, second in zip(there, here, strict=True):
        assert float(first["probability_normal"]) == pytest.approx(
            float(second["probability_normal"]), abs=1e-4
        )
    assert cli("extract", slides, "--encoder", "demo", "--out", tmp_path / "f", *on_cluster)[0] == 0
    assert len(list(tmp_path.glob("f/*.h5"))) == 15


def test_trimming_the_cache_drops_the_oldest_and_never_a_review(
    node, healthy_node, demo_model, home
):
    (home / "reviews").mkdir()
    (home / "reviews" / "work.geojson").write_text("{}")
    analyze(node, demo_model)
    older = set((home / "cache").glob("*/*"))
    analyze(healthy_node, demo_model)
    newer = set((home / "cache").glob("*/*")) - older
    trim(0.7 * sum(file.stat().st_size for file in (home / "cache").rglob("*.safetensors")))
    left = set((home / "cache").glob("*/*"))
    assert newer <= left and not older <= left and (home / "reviews" / "work.geojson").exists()
