"""The methods that torchmil has too, trained on the same bags.

torchmil runs in the Python that MIL_VIEWER_PEERS names, or else in this one.
"""

import numpy as np
from inputs import PEERS, cohort_features, run_script

COLUMNS = ("Method", "Test AUC", "torchmil's", "Seconds", "torchmil's", "Ratio")
METHODS = ("abmil", "clam-sb", "dsmil", "dtfd", "transmil")
MARGIN = 0.005


def seconds_to(runs, target):
    """Each run has a curve of seconds and validation AUC."""
    return np.median(
        [next((s for s, auc in run["curve"] if auc >= target), np.inf) for run in runs]
    )


def reached(runs):
    return np.median([max(auc for _, auc in run["curve"]) for run in runs])


def spread(runs):
    aucs = [run["test"] for run in runs]
    return f"{np.mean(aucs):.3f} ± {np.std(aucs, ddof=1):.3f}"


def measure():
    cohort_features()
    for method in METHODS:
        (ours,) = run_script("training_session.py", "ours", method)
        settings = run_script("training_session.py", "torchmil", method, python=PEERS)
        for title, theirs in zip((f"`{method}`", "…standardised for it"), settings, strict=True):
            target = min(reached(ours), reached(theirs)) - MARGIN
            times = seconds_to(ours, target), seconds_to(theirs, target)
            ratio = f"{times[1] / times[0]:.1f}"
            yield title, spread(ours), spread(theirs), *(f"{t:.1f}" for t in times), ratio
