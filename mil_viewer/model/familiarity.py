"""How far a patch's features lie from the training patches'."""

import torch
from torch import Tensor, nn

COMPONENTS = 128


class Familiarity(nn.Module):
    """Mahalanobis distance under probabilistic PCA: main axes, and one variance for the rest."""

    mean: Tensor
    scale: Tensor
    axes: Tensor
    variances: Tensor
    residual_variance: Tensor

    def __init__(self, feature_width: int) -> None:
        super().__init__()
        components = min(COMPONENTS, feature_width // 2)
        self.register_buffer("mean", torch.zeros(feature_width))
        self.register_buffer("scale", torch.ones(feature_width))
        self.register_buffer("axes", torch.zeros(feature_width, components))
        self.register_buffer("variances", torch.ones(components))
        self.register_buffer("residual_variance", torch.ones(()))

    def fit(self, features: Tensor) -> None:
        features = features[:, : len(self.mean)]
        self.mean, self.scale = standardisation(features)
        standard = ((features - self.mean) * self.scale).double()
        variances, axes = torch.linalg.eigh(standard.T @ standard / len(standard))
        rest = len(variances) - len(self.variances)
        variances = variances.float().clamp(min=1e-4)
        self.axes, self.variances = axes[:, rest:].float().contiguous(), variances[rest:].clone()
        self.residual_variance = variances[:rest].mean()

    def forward(self, features: Tensor) -> Tensor:
        """(N, D) -> (N,), about 1 for a typical training patch."""
        standard = (features[:, : len(self.mean)] - self.mean) * self.scale
        along = (standard @ self.axes).square()
        residual = (standard.square().sum(1) - along.sum(1)).clamp(min=0)
        squared = (along / self.variances).sum(1) + residual / self.residual_variance
        return (squared / len(self.mean)).sqrt()


def standardisation(features: Tensor) -> tuple[Tensor, Tensor]:
    """Return each feature's mean, and a scale that does not blow up one that hardly varies."""
    mean = features.mean(0)
    deviation = (features - mean).square_().mean(0).sqrt()  # Far quicker than std_mean.
    varying = deviation[deviation > 1e-4 * mean.abs()]
    return mean, 1 / deviation.clamp(min=0.05 * float(varying.median()) if len(varying) else 1)
