"""Choose where a model runs, in which precision, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from mil_viewer.catalog.encoder_spec import Precision
from mil_viewer.errors import ModelError


def available_devices() -> list[str]:
    """Return the devices of the best kind that this machine has."""
    if torch.cuda.is_available():
        return [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return ["mps" if torch.backends.mps.is_available() else "cpu"]


def describe_devices() -> str:
    names = (
        f"{each} ({torch.cuda.get_device_name(each)})" if each.startswith("cuda") else each
        for each in available_devices()
    )
    return f"{', '.join(names)}, with {torch.get_num_threads()} CPU threads"


def choose_device(name: str | None = None) -> torch.device:
    available = available_devices()
    wanted = {None: available[0], "auto": available[0], "cuda": "cuda:0"}.get(name, str(name))
    if wanted not in (choices := dict.fromkeys([*available, "cpu"])):
        raise ModelError(f"There is no device “{name}” here; choose from {', '.join(choices)}.")
    return torch.device(wanted)


def choose_dtype(device: torch.device, precision: Precision) -> torch.dtype:
    if precision == "float32":
        return torch.float32
    if device.type != "cpu":
        return torch.float16
    # oneDNN also reports support where it only emulates bfloat16, slower than float32.
    native = torch.cpu._is_avx512_bf16_supported() and torch._C._has_mkldnn
    usable = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if usable else torch.float32


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Limit torch, here and in threads started meanwhile, and NumPy."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with limited_blas(count):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def limited_blas(count: int) -> Iterator[None]:
    """Limit NumPy's threads, which spin while idle and so take cores from torch."""
    with _blas().limit(limits=count):
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
