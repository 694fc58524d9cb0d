"""PyTorch's own two formats: tensors, which are never unpickled freely, and TorchScript."""

import io
import pickle
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch import nn

from mil_viewer.catalog.consent import require_consent
from mil_viewer.errors import MilViewerError, ModelError


def load_tensors(path: Path) -> Any:
    if is_program(path):
        raise MilViewerError(
            f"{path.name} is a TorchScript program; if it is a SpinPath model, import its folder."
        )
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return torch.load(file, map_location="cpu", weights_only=True)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except Exception as error:  # A damaged pickle raises nearly anything.
        needed = re.search(r"GLOBAL (\S+)", str(error))
        if isinstance(error, pickle.UnpicklingError) and needed:
            raise MilViewerError(
                f"{path.name} needs unpickling (of {needed[1]}), which can run any code; "
                "save only its tensors, as with torch.save(model.state_dict(), …)."
            ) from error
        raise MilViewerError(f"{path.name} is not a PyTorch file, or is cut short.") from error


def is_program(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("/constants.pkl") for name in archive.namelist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False


def load_program(program: bytes, name: str) -> nn.Module:
    require_consent(program, name)
    try:
        with warnings.catch_warnings(action="ignore"):  # That the format is deprecated.
            module: nn.Module = torch.jit.load(io.BytesIO(program), "cpu")  # type: ignore[no-untyped-call]
    except (RuntimeError, ValueError) as error:
        raise ModelError(f"{name} is not a TorchScript program, or is damaged.") from error
    return module.eval()  # Published files are often saved with dropout on.
