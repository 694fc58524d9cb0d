"""Fine-tune a published network on labelled patches, to make a bundled encoder."""

import sys

import torch
from mil_viewer.model.hub import repository_folder
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.model.backbone import build_backbone
from mil_viewer.training.augment import augment

BATCH = 64
Labelled = tuple[Tensor, Tensor]
"""Patches (N, H, W, 3) uint8, and their classes (N,), of which 0 is normal."""


def fine_tune(
    spec: EncoderSpec, train: Labelled, valid: Labelled, epochs: int
) -> dict[str, Tensor]:
    """Return the backbone's weights after the last epoch, in float16."""
    torch.manual_seed(0)
    patches, labels = train
    backbone = build_backbone(spec, repository_folder(f"timm/{spec.architecture}"))
    network = nn.Sequential(backbone, nn.Dropout(0.2), nn.LazyLinear(int(labels.max()) + 1))
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (spec.mean, spec.std))

    def logits(pixels: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            normalised = ((pixels - mean) / std).contiguous(memory_format=torch.channels_last)
            return network(normalised).float()

    logits(augment(patches[:2]))  # Sizes the lazy head.
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    steps = len(patches) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-4, epochs * steps, pct_start=0.1)
    for epoch in range(epochs):
        network.train()
        for batch in torch.randperm(len(patches))[: steps * BATCH].split(BATCH):
            predicted = logits(augment(patches[batch]))
            optimiser.zero_grad()
            nn.functional.cross_entropy(predicted, labels[batch], label_smoothing=0.02).backward()
            optimiser.step()
            schedule.step()
        network.eval()
        with torch.no_grad():
            scores = [logits(part.permute(0, 3, 1, 2) / 255) for part in valid[0].split(BATCH)]
        auc = roc_auc_score(valid[1] > 0, -torch.cat(scores).log_softmax(1)[:, 0])
        print(f"epoch {epoch + 1}/{epochs}: validation patch AUC {auc:.4f}", file=sys.stderr)
    return {
        name: tensor.half().contiguous() if tensor.is_floating_point() else tensor
        for name, tensor in backbone.state_dict().items()
    }
