"""Every method and recipe on the cohort, and then on a bag of 100,000 patches."""

import json
import os
import time
from pathlib import Path

from inputs import cohort, cohort_features, run_script

import mil_viewer
from mil_viewer.catalog.methods import METHODS, RECIPES

COLUMNS = ("Method", "Slide AUC", "Patch AUC", "`train`, s", "100,000 patches, s", "GB", "Shapley")
LEFT_OUT = {"coarse-fine": "needs three classes", "pseudo-bags": "is pmil"}
CHOICES = [*METHODS, *(f"abmil+{each}" for each in RECIPES if each not in LEFT_OUT)]


def measure():
    out = Path(os.environ["MIL_VIEWER_HOME"]) / "model.safetensors"
    for choice in CHOICES:
        method, *recipes = choice.split("+")
        features = cohort_features(context=4 if METHODS[method].needs_context else None)
        options = {"features": features, "truth": cohort() / "truth.csv", "out": out}
        started = time.perf_counter()
        mil_viewer.train(cohort() / "labels.csv", method=method, recipes=recipes, **options)
        training = time.perf_counter() - started
        metrics = json.loads(out.with_suffix(".metrics.json").read_text())
        seconds, gigabytes, is_exact = run_script("large_bag_session.py", out, features)
        aucs = (f"{each['auc']:.3f}" for each in (metrics, metrics["patches"]["shapley"]))
        costs = f"{training:.0f}", f"{seconds:.1f}", f"{gigabytes:.1f}"
        yield f"`{choice}`", *aucs, *costs, "Exact" if is_exact else "Estimated"
