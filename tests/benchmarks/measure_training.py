import json
import os
import time
from pathlib import Path

import numpy as np
from inputs import cohort, cohort_features, mil_viewer

SEEDS = (0, 1, 2)


def measure():
    out, runs = Path(os.environ["MIL_VIEWER_HOME"]) / "model.safetensors", []
    options = ("--features", cohort_features(), "--truth", cohort() / "truth.csv", "--out", out)
    for seed in SEEDS:
        started = time.perf_counter()
        mil_viewer("train", cohort() / "labels.csv", "--seed", seed, *options)
        seconds = time.perf_counter() - started
        metrics = json.loads(out.with_suffix(".metrics.json").read_text())
        patches = (metrics["patches"][layer]["auc"] for layer in ("shapley", "attention"))
        runs.append((metrics["auc"], metrics["accuracy"], *patches, seconds))
    names = ("Test slide AUC", "Accuracy", "Patch AUC, Shapley", "Patch AUC, attention", "Seconds")
    for name, values in zip(names, np.transpose(runs), strict=True):
        digits = 0 if name == "Seconds" else 3
        yield name, f"{values.mean():.{digits}f} ± {values.std(ddof=1):.{digits}f}"
