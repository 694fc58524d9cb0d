"""Predict and explain 100,000 patches. Arguments: a model, and a folder of its features."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np

from mil_viewer import load_model
from mil_viewer.analysis.feature_files import read_stored
from mil_viewer.analysis.reading import explain_bag
from mil_viewer.cohort.bag import Bag
from mil_viewer.slide.patches import Patches

ROWS, COLUMNS = 250, 400

if __name__ == "__main__":
    model, files = load_model(sys.argv[1]), sorted(Path(sys.argv[2]).glob("*.h5"))
    features = np.concatenate([read_stored(each).bag().features for each in files])
    patches = Patches(np.indices((ROWS, COLUMNS)).reshape(2, -1).T[:, ::-1] * 96, 96)
    started = time.perf_counter()
    result = explain_bag(model, Bag(features[: len(patches)], patches))
    seconds = time.perf_counter() - started
    # Unlike getrusage's, this peak is not inherited from the process that started this one.
    kilobytes = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    print(json.dumps([seconds, kilobytes / 1e6, result.shapley_error is None]))
