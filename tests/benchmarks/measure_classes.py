import os
from pathlib import Path

from inputs import SHARED
from kather import separations

COLUMNS = ("Tissue, against the other two", "AUC of its Shapley map", "AUC of attention")


def measure():
    for kind, aucs in separations(SHARED / "data", Path(os.environ["MIL_VIEWER_HOME"])).items():
        yield kind, *(f"{auc:.2f}" for auc in aucs)
