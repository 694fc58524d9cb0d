"""Read PatchCamelyon from zip files that hold `normal/` and `tumor/` JPEGs."""

import zipfile
from pathlib import Path

import imagecodecs
import numpy as np
import torch
from fine_tune import Labelled


def load_split(folder: Path, split: str) -> Labelled:
    patches, labels = [], []
    for archive in sorted(folder.glob(f"{split}*.zip")):
        with zipfile.ZipFile(archive) as files:
            for name in files.namelist():
                patches.append(imagecodecs.jpeg8_decode(files.read(name)))
                labels.append(int(name.startswith("tumor/")))
    if not patches:
        raise SystemExit(f"{folder} holds no {split}*.zip.")
    return torch.from_numpy(np.stack(patches)), torch.tensor(labels)
