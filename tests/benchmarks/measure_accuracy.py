import csv
import os
from collections import Counter
from pathlib import Path

import numpy as np
from inputs import cohort, giant, mil_viewer
from sklearn.metrics import roc_auc_score

from mil_viewer import analyze
from mil_viewer.explain.layers import Layer
from mil_viewer.explain.ranking import top_patches

BLOCK_PX = 6144
TUMOUR_BLOCKS = {(5, 4), (11, 8)}


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def measure():
    out = Path(os.environ["MIL_VIEWER_HOME"]) / "out"
    mil_viewer("predict", *sorted(cohort().glob("slides/test_*")), "--out", out)
    labels = {row["slide_id"]: row["label"] for row in rows(cohort() / "labels.csv")}
    truth = {(row["slide_id"], row["x"], row["y"]) for row in rows(cohort() / "truth.csv")}
    slides = rows(out / "predictions.csv")
    is_tumour = [labels[row["slide_id"]] == "tumor" for row in slides]
    probabilities = [float(row["probability_tumor"]) for row in slides]
    yield f"Slide AUC, {len(slides)} test slides", f"{roc_auc_score(is_tumour, probabilities):.3f}"
    outcomes = Counter((labels[row["slide_id"]], row["prediction"]) for row in slides)
    yield (
        "Without a verdict",
        f"{(outcomes['normal', ''] + outcomes['tumor', '']) / len(slides):.1%}",
    )
    yield "False alarms; misses", f"{outcomes['normal', 'tumor']}; {outcomes['tumor', 'normal']}"
    for column in ("shapley_tumor", "attention", "probability_tumor"):
        aucs = []
        for name in (row["slide_id"] for row in slides if labels[row["slide_id"]] == "tumor"):
            patches = rows(out / name / "patches.csv")
            inside = [(name, each["x"], each["y"]) in truth for each in patches]
            aucs.append(roc_auc_score(inside, [float(each[column]) for each in patches]))
        yield f"Patch AUC within tumour slides, `{column}`", f"{np.mean(aucs):.3f}"

    result = analyze(giant())

    def blocks(patches):
        return [tuple(corner) for corner in (result.patches.coords[patches] // BLOCK_PX).tolist()]

    yield "Giant slide's headline", result.verdict.headline
    leading = {Counter(blocks(each.members)).most_common(1)[0][0] for each in result.findings[:2]}
    yield "Foci among its first two findings", f"{len(leading & TUMOUR_BLOCKS)} of 2"
    top = blocks(top_patches(result, Layer.SHAPLEY, 1, 30))
    yield (
        "Its top 30 patches that lie in a focus's block",
        sum(each in TUMOUR_BLOCKS for each in top),
    )
