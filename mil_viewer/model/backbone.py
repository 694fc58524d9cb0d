"""The network inside an encoder: normalised pixels in, one vector a patch out.

timm and transformers take seconds to import, so each is imported only to build one of its own.
"""

import inspect
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mil_viewer.catalog.encoder_spec import EncoderSpec


class PooledStages(nn.Module):
    """Averages each chosen feature map over the patch, and joins the averages."""

    def __init__(self, stages: nn.Module) -> None:
        super().__init__()
        self.stages = stages

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W) -> (B, D)"""
        # On channels-last bfloat16, adaptive pooling takes thirty times as long.
        pooled = [nn.functional.avg_pool2d(maps, maps.shape[2:]) for maps in self.stages(pixels)]
        return torch.cat(pooled, dim=1).flatten(1)


class Tokens(nn.Module):
    """Takes a timm transformer's class token, and may join the mean of its patch tokens."""

    def __init__(self, network: Any, with_mean: bool) -> None:
        super().__init__()
        self.network, self._with_mean = network, with_mean

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W) -> (B, D)"""
        tokens: Tensor = self.network.forward_features(pixels)
        if not self._with_mean:
            return tokens[:, 0]
        return torch.cat([tokens[:, 0], tokens[:, self.network.num_prefix_tokens :].mean(1)], 1)


class TransformersNetwork(nn.Module):
    """Takes a transformer's class token, and any other network's own pooling."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        can_resize = "interpolate_pos_encoding" in inspect.signature(network.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if can_resize else {}

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W) -> (B, D)"""
        output = self.network(pixel_values=pixels, **self._options)
        has_class_token = hasattr(getattr(self.network, "embeddings", None), "cls_token")
        pooled: Tensor = output.last_hidden_state[:, 0] if has_class_token else output.pooler_output
        return pooled.flatten(1)


def build_backbone(spec: EncoderSpec, folder: Path | None = None) -> nn.Module:
    """Build the network, with the published weights in `folder` or else with random ones."""
    with torch.random.fork_rng(devices=[]):
        return (
            _from_timm(spec, folder) if spec.library == "timm" else _from_transformers(spec, folder)
        )


def _from_timm(spec: EncoderSpec, folder: Path | None) -> nn.Module:
    import timm

    name = f"local-dir:{folder}" if folder else spec.architecture
    if folder is None and not timm.is_model(name):  # A card may not send us to the network.
        raise ValueError(f"timm has no architecture “{name}”")
    options: dict[str, Any] = {**spec.arguments, "pretrained": folder is not None}
    if options.get("mlp_layer") == "SwiGLUPacked":  # A card holds only the name of the class.
        options["mlp_layer"] = import_module("timm.layers").SwiGLUPacked
    if spec.stages is None:
        options["num_classes"] = 0
        network = timm.create_model(name, **options)
        return Tokens(network, spec.tokens == "class+mean") if spec.tokens else network
    return PooledStages(
        timm.create_model(name, features_only=True, out_indices=spec.stages, **options)
    )


def _from_transformers(spec: EncoderSpec, folder: Path | None) -> nn.Module:
    transformers: Any = import_module("transformers")

    # An "implementation" can name code to download, which no model file may make us run.
    arguments = {k: v for k, v in spec.arguments.items() if "implementation" not in k}
    config = transformers.AutoConfig.for_model(spec.architecture, **arguments)
    kind = transformers.MODEL_MAPPING[type(config)]
    # A classifier's checkpoint lacks the pooler, which would be left random.
    has_pooler = "add_pooling_layer" in inspect.signature(kind).parameters
    options = {"add_pooling_layer": False} if has_pooler and hasattr(config, "qkv_bias") else {}
    if folder is None:
        return TransformersNetwork(kind(config, **options))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network, report = kind.from_pretrained(
        folder, config=config, dtype=torch.float32, output_loading_info=True, **options
    )
    if missing := [key for key in report["missing_keys"] if "num_batches_tracked" not in key]:
        raise ValueError(f"its weights lack {sorted(missing)[0]}")
    return TransformersNetwork(network)
