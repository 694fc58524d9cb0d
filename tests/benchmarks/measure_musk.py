"""MUSK1 and MUSK2 (Dietterich et al. 1997), as one HDF5 file a bag and a table."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
from inputs import SHARED, mil_viewer

METHODS, SEEDS = ("abmil", "dsmil"), (0, 1, 2)
COLUMNS = ("Accuracy", *(f"`{each}`" for each in METHODS))


def write_bags(name, folder):
    stored, rows = np.load(SHARED / "data" / "classic" / f"{name}.npz"), ["slide_id,label"]
    folder.mkdir()
    for bag, label in enumerate(stored["y"]):
        with h5py.File(folder / f"bag{bag}.h5", "w") as file:
            file["features"] = stored["X"][stored["bag"] == bag].astype(np.float32)
        rows.append(f"bag{bag},{int(label)}")
    folder.with_suffix(".csv").write_text("\n".join(rows))
    return folder


def accuracy(folder, method, seed):
    out = folder.with_suffix(".safetensors")
    options = "--features", folder, "--folds", 10, "--method", method, "--seed", seed
    mil_viewer("train", folder.with_suffix(".csv"), *options, "--out", out)
    return json.loads(out.with_suffix(".metrics.json").read_text())["accuracy"]


def measure():
    for name in ("musk1", "musk2"):
        folder = write_bags(name, Path(os.environ["MIL_VIEWER_HOME"]) / name)
        runs = ([accuracy(folder, method, seed) for seed in SEEDS] for method in METHODS)
        yield name.upper(), *(f"{np.mean(r):.3f} ± {np.std(r, ddof=1):.3f}" for r in runs)
