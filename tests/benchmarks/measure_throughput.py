import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from inputs import SKIN, empty_caches, giant, mil_viewer

from mil_viewer import analyze, load_model
from mil_viewer.model.device import limited_threads

BARE_PATCHES = 6144


def bare_speed(encoder):
    """The encoder alone on pixels in memory, at the best of several batch sizes and threadings."""
    side, cores, speeds = encoder.spec.input_px, torch.get_num_threads(), []
    for lanes in (1, cores):
        for size in (16, 64):
            batch = np.random.default_rng(0).integers(0, 255, (size, side, side, 3), np.uint8)
            with limited_threads(cores // lanes), ThreadPoolExecutor(lanes) as pool:
                list(pool.map(encoder, [batch] * 2 * lanes))
                started = time.perf_counter()
                list(pool.map(encoder, [batch] * (BARE_PATCHES // size)))
                speeds.append(BARE_PATCHES / (time.perf_counter() - started))
    return max(speeds)


def measure():
    model = load_model()
    bare = bare_speed(model.encoder)
    yield "Bare encoder", f"{bare:,.0f} patches/s"
    for name, path in (("giant", giant()), ("skin", SKIN)):
        started = time.perf_counter()
        count = len(analyze(path, model).patches)
        seconds = time.perf_counter() - started
        share = count / seconds / bare
        yield f"API, {name} slide, {count:,} patches", f"{seconds:.2f} s, {share:.0%} of bare speed"
        with empty_caches() as home:
            started = time.perf_counter()
            mil_viewer("predict", path, "--out", home / "out")
            yield (
                f"`predict`, {name} slide, with start-up",
                f"{time.perf_counter() - started:.1f} s",
            )
