"""Read any feature file: HDF5, or the bare tensor that needs torch."""

from pathlib import Path

import torch

from mil_viewer.cohort.feature_file import FeatureError
from mil_viewer.cohort.feature_folder import TENSOR_SUFFIXES
from mil_viewer.cohort.hdf5_features import read_hdf5
from mil_viewer.cohort.stored_features import StoredFeatures
from mil_viewer.errors import MilViewerError, describe
from mil_viewer.model.torch_files import load_tensors


def read_stored(path: Path) -> StoredFeatures:
    if path.suffix.lower() not in TENSOR_SUFFIXES:
        return read_hdf5(path)
    try:
        stored = load_tensors(path)
    except (MilViewerError, OSError) as error:
        raise FeatureError(describe(error)) from error
    if not isinstance(stored, torch.Tensor) or stored.is_sparse:
        raise FeatureError(
            f"{path.name} holds a {type(stored).__name__}, not a tensor of features."
        )
    features = stored.detach() if stored.dtype == torch.float16 else stored.detach().float()
    return StoredFeatures(
        path, (features.squeeze(0) if features.ndim == 3 else features).numpy(), None
    )
