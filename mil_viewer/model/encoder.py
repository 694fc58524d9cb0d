"""Turn patches into features, on the fastest path that the device offers."""

from collections.abc import Mapping
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse
from torch.fx.proxy import TraceError

from mil_viewer.arrays import Floats, Pixels
from mil_viewer.catalog.encoder_spec import EncoderSpec, Precision
from mil_viewer.errors import ModelError
from mil_viewer.model.device import choose_dtype
from mil_viewer.model.encoder_sources import load_backbone

CPU_BLOCK_PX, GPU_BLOCK_PX = 576, 2048
"""Input pixels along one side of a batch. A CPU is fastest while a batch stays in its cache."""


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
        self.key = f"{spec.key} {self.dtype}"
        block_px = CPU_BLOCK_PX if device.type == "cpu" else GPU_BLOCK_PX
        self.block_side = max(block_px // spec.input_px, 3)
        network = _folded(backbone.eval()) if spec.library == "timm" else backbone.eval()
        self._network = network.eval().to(device, self.dtype)
        self._network.to(memory_format=torch.channels_last)
        mean, std = (torch.tensor(v, device=device).view(3, 1, 1) for v in (spec.mean, spec.std))
        self._gain, self._offset = 1 / (255 * std), -mean / std
        if device.type == "cuda" and precision == "float32":
            torch.backends.cudnn.allow_tf32 = False

    def __call__(self, patches: Pixels) -> Floats:
        """(B, H, W, 3) uint8 -> (B, D), already in the precision that the cache keeps."""
        try:
            return self._encode(patches)
        except torch.OutOfMemoryError as error:
            if len(patches) == 1:
                raise ModelError(f"{self.spec.name} does not fit on {self.device}.") from error
        return np.concatenate([self(half) for half in np.array_split(patches, 2)])

    @torch.inference_mode()
    def _encode(self, patches: Pixels) -> Floats:
        pixels = torch.from_numpy(patches)
        if self.device.type == "cuda":
            pixels = pixels.pin_memory()
        pixels = pixels.to(self.device, non_blocking=self.device.type == "cuda").permute(0, 3, 1, 2)
        side = self.spec.input_px
        if pixels.shape[-1] != (whole := round(side / self.spec.crop)):
            # Only the CPU resizes uint8, and it does so several times faster than float.
            pixels = pixels if self.device.type == "cpu" else pixels.float()
            mode = self.spec.interpolation
            pixels = nn.functional.interpolate(pixels, (whole, whole), mode=mode, antialias=True)
        margin = (whole - side) // 2
        pixels = pixels[..., margin : margin + side, margin : margin + side]
        normalised = pixels.float().mul_(self._gain).add_(self._offset).to(self.dtype)
        stored = torch.float32 if self.dtype == torch.float32 else torch.float16
        return np.asarray(self._network(normalised).to(stored).cpu().numpy())


_in_use: WeakValueDictionary[tuple[object, ...], Encoder] = WeakValueDictionary()


def shared_encoder(
    spec: EncoderSpec, weights: Mapping[str, Tensor], device: torch.device, precision: Precision
) -> Encoder:
    """Models with the same encoder use one copy of it."""
    key = spec.digest("source"), device, precision
    encoder = _in_use[key] = _in_use.get(key) or Encoder(spec, weights, device, precision)
    return encoder


def _folded(network: nn.Module) -> nn.Module:
    """Fold each batch norm into the convolution before it."""
    if not any(type(module) is nn.BatchNorm2d for module in network.modules()):
        return network
    try:
        return fuse(network, inplace=True)
    except TraceError:
        return network
