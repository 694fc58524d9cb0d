"""Turn patches into features, on the fastest path that the device offers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from queue import SimpleQueue
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor, nn

from mil_viewer.arrays import Floats, Pixels
from mil_viewer.catalog.encoder_spec import EncoderSpec, Precision
from mil_viewer.errors import ModelError
from mil_viewer.model.device import choose_dtype
from mil_viewer.model.encoder_sources import load_backbone
from mil_viewer.model.fusion import folded, fused_for_cpu

CPU_BLOCK_PX, GPU_BLOCK_PX = 576, 2560
"""Input pixels along one side of a block of patches, which is read in one piece."""
CPU_BATCH_PX = 448
"""The same for what passes through the network at once: a CPU is fastest within its cache."""
CUDA_STREAMS = 3
"""So that one batch's upload, another's work and a third's download overlap."""


class Encoder:
    """Any number of threads may call it at once. Given no weights, it gets them from its source."""

    def __init__(
        self,
        spec: EncoderSpec,
        weights: Mapping[str, Tensor] | None,
        device: torch.device,
        precision: Precision = "auto",
    ) -> None:
        spec, backbone = load_backbone(spec, weights)
        self.spec, self.device = spec, device
        # A traced program has its types written into it.
        self.dtype = choose_dtype(device, "float32" if spec.library == "torchscript" else precision)
        self.key = f"{spec.model_copy(update={'context': None}).key} {self.dtype}"
        is_cpu = device.type == "cpu"
        self.block_side = max((CPU_BLOCK_PX if is_cpu else GPU_BLOCK_PX) // spec.input_px, 3)
        self._batch = max(int((CPU_BATCH_PX / spec.input_px) ** 2), 1) if is_cpu else 2**31
        self._network = self._ready(backbone.eval())
        # Callers take turns: with a core each, with a CUDA stream each, or one at a time.
        self._turns: SimpleQueue[Any] = SimpleQueue()
        for _ in range({"cpu": torch.get_num_threads(), "cuda": CUDA_STREAMS}.get(device.type, 1)):
            self._turns.put(torch.Stream(device) if device.type == "cuda" else nullcontext())
        if device.type == "cuda":
            torch.backends.cudnn.allow_tf32 &= precision != "float32"
            torch.cuda.synchronize(device)  # The other streams do not wait for the weights.

    def __call__(self, patches: Pixels) -> Floats:
        """(B, H, W, 3) uint8 -> (B, D), already in the precision that the cache keeps."""
        if len(patches) > self._batch:
            parts = np.array_split(patches, -(-len(patches) // self._batch))
            return np.concatenate([self(part) for part in parts])
        try:
            return self._encode(patches)
        except torch.OutOfMemoryError as error:
            if len(patches) == 1:
                raise ModelError(f"{self.spec.name} does not fit on {self.device}.") from error
        self._batch = min(self._batch, -(-len(patches) // 2))  # So that the next one fits at once.
        return self(patches)

    def _ready(self, backbone: nn.Module) -> nn.Module:
        is_timm = self.spec.library == "timm"
        network = (folded(backbone) if is_timm else backbone).eval().to(self.device, self.dtype)
        network.to(memory_format=torch.channels_last)
        if self.device.type != "cpu" or self.spec.library == "torchscript":
            return network
        shape = self._batch, self.spec.input_px, self.spec.input_px, 3
        noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        return fused_for_cpu(network, self._prepared(torch.from_numpy(noise))).eval()

    @torch.inference_mode()
    def _encode(self, patches: Pixels) -> Floats:
        pixels, is_cuda = torch.from_numpy(patches), self.device.type == "cuda"
        pixels = pixels.pin_memory() if is_cuda else pixels
        stored = torch.float32 if self.dtype == torch.float32 else torch.float16
        with self._turn():
            prepared = self._prepared(pixels.to(self.device, non_blocking=is_cuda))
            return np.asarray(self._network(prepared).to(stored).cpu().numpy())

    def _prepared(self, pixels: Tensor) -> Tensor:
        return prepared_pixels(self.spec, pixels).to(self.dtype)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        stream = self._turns.get()
        try:
            with stream:
                yield
        finally:
            self._turns.put(stream)


def prepared_pixels(spec: EncoderSpec, pixels: Tensor) -> Tensor:
    """(B, H, W, 3) in 0..255 -> (B, 3, side, side), as the network takes them."""
    pixels, side = pixels.permute(0, 3, 1, 2), spec.input_px
    if pixels.shape[-1] != (whole := round(side / spec.crop)):
        # Only the CPU resizes uint8, and it does so several times faster than float.
        pixels = pixels if pixels.is_cpu else pixels.float()
        size, mode = (whole, whole), spec.interpolation
        pixels = nn.functional.interpolate(pixels, size, mode=mode, antialias=True)
    margin = (whole - side) // 2
    pixels = pixels[..., margin : margin + side, margin : margin + side]
    mean, std = (torch.tensor(v, device=pixels.device).view(3, 1, 1) for v in (spec.mean, spec.std))
    return torch.addcmul(-mean / std, pixels.float(), 1 / (255 * std))


_in_use: WeakValueDictionary[tuple[object, ...], Encoder] = WeakValueDictionary()


def shared_encoder(
    spec: EncoderSpec, weights: Mapping[str, Tensor], device: torch.device, precision: Precision
) -> Encoder:
    """Models with the same encoder use one copy of it."""
    key = spec.digest("source"), device, precision
    encoder = _in_use[key] = _in_use.get(key) or Encoder(spec, weights, device, precision)
    return encoder
