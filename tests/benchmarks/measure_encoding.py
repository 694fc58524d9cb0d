"""Slide to features beside LazySlide and a CLAM-style loop, on the GPU if there is one.

LazySlide runs in the Python that MIL_VIEWER_PEERS names, or else in this one.
"""

import json
import sys

import torch
from inputs import PEERS, VARIANTS, giant, run_script, variant

COLUMNS = ("Patches a second", "Ours", "LazySlide", "Its best", "CLAM-style", "Its best", "Ratio")
RESNET, VIT = "resnet50-trunc", "vit_small_patch16_224"
ON_GPU = torch.cuda.is_available()
PATCHES = 8192 if ON_GPU else 192


def tried(half, thorough):
    """Return LazySlide's settings and the loop's, each with its defaults first."""
    if ON_GPU:
        usual = {"batch_size": 256, "num_workers": 8}
        return [{}, usual | {"amp": True}], [usual, usual | {"amp": True}]
    best = {"amp": half, "batch_size": 8 if half else 4}
    others = [best | {"channels_last": True}, best | {"channels_last": True, "num_workers": 1}]
    loop = [{"batch_size": 256, "num_workers": 2}, best] if thorough else []
    return [{}, best, *others] if thorough else [best, others[1]], loop


def row(title, slide, encoder=RESNET, *, thorough=False, half=True, **options):
    def speeds(program, choices, patches=PATCHES, python=sys.executable):
        arguments = program, slide, encoder, json.dumps(choices), patches
        return run_script("encoding_session.py", *arguments, python=python, **options)

    lazy_choices, loop_choices = tried(half, thorough)
    (ours,) = speeds("ours", [{}], 2 * PATCHES)
    lazy = speeds("lazyslide", lazy_choices, python=PEERS)
    loop = speeds("loader_loop", loop_choices) if loop_choices else []
    figures = (
        ours,
        lazy[0] if thorough else None,
        max(lazy),
        *((loop[0], max(loop)) if loop else (None,) * 2),
    )
    ratio = ours / max(lazy + loop)
    return title, *("" if each is None else f"{each:,.0f}" for each in figures), f"{ratio:.1f}"


def measure():
    yield row("Giant slide", giant(), thorough=True)
    yield row("With a ViT-S", giant(), VIT)
    if ON_GPU:
        return
    yield row("Without bfloat16", giant(), half=False, ONEDNN_MAX_CPU_ISA="AVX2")
    yield row("On the slow disk", giant(), slow=[giant()])
    for name in list(VARIANTS)[1:]:
        yield row(name, variant(name))
