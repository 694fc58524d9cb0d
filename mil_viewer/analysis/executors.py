"""Where batch work runs: in this process, in one process a GPU, or on a Dask cluster."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

import torch

from mil_viewer.errors import MilViewerError
from mil_viewer.model.device import available_devices, choose_device

CONNECT_SECONDS = 15
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_own_device: str | None = None


class InlineExecutor(Executor):
    """Runs each job as it is submitted, so that Ctrl+C stops it at once."""

    def submit(
        self, fn: Callable[Arguments, Value], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Value]:
        future: Future[Value] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def worker_device(asked: str | None) -> str | None:
    return _own_device or asked


@contextmanager
def open_executor(device: str | None, scheduler: str | None, jobs: int) -> Iterator[Executor]:
    if scheduler is not None:
        with _dask_client(scheduler) as client:
            yield client.get_executor(pure=False)
        return
    choose_device(device)
    devices = available_devices()[:jobs] if device in (None, "auto", "cuda") else []
    if len(devices) < 2:
        yield InlineExecutor()
        return
    pool = process_per_device(devices)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def process_per_device(devices: Sequence[str]) -> Executor:
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
    unclaimed = context.SimpleQueue()
    for device in devices:
        unclaimed.put(device)
    threads = max(torch.get_num_threads() // len(devices), 1)
    return ProcessPoolExecutor(len(devices), context, _claim, (unclaimed, threads))


def _claim(unclaimed: Any, threads: int) -> None:
    global _own_device
    _own_device = unclaimed.get()
    torch.set_num_threads(threads)


def _dask_client(address: str) -> Any:
    try:
        import distributed
    except ImportError as error:
        raise MilViewerError('A cluster needs the extra: pip install ".[cluster]".') from error
    connect: Any = distributed.Client
    try:
        return connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MilViewerError(f"No Dask scheduler answers at {address}.") from error
