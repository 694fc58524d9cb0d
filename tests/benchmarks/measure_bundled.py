"""Would PMIL give `lymph-node` a better aggregator? Validation slides decide."""

import numpy as np
from measure_ablations import SEEDS, aucs_and_concentration, one_process_a_core, parts, run

from mil_viewer import load_model
from mil_viewer.cohort.labels import Part

COLUMNS = ("Aggregator", "Validation slide AUC", "Patch AUC by Shapley value")


def measure():
    bundled = load_model(device="cpu").aggregator
    slide, patch, _ = aucs_and_concentration(bundled, *parts("lymph-node")[Part.VALID])
    yield "Bundled", f"{slide:.3f}", f"{patch:.3f}"
    with one_process_a_core() as pool:
        runs = [pool.submit(run, {}, seed, Part.VALID, "lymph-node") for seed in SEEDS]
        figures = np.transpose([each.result()[:2] for each in runs])
    yield "PMIL, 3 seeds", *(f"{each.mean():.3f} ± {each.std(ddof=1):.3f}" for each in figures)
