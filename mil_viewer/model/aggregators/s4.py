"""A diagonal state-space model over the patches in reading order (Fillioux et al. 2023).

Its kernel is cut off where the slowest initial state has all but died away.
"""

import math

import torch
from scipy.fft import next_fast_len
from torch import Tensor, nn

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.base import BagOutputs, Drop, Projecting, keep

STATES, LONGEST_KERNEL = 8, 2048
STEP_RANGE = (0.005, 0.1)


class S4(Projecting):
    def __init__(self, spec: AggregatorSpec, classes: int) -> None:
        super().__init__(spec, classes)
        width = spec.hidden_width
        self.log_step = nn.Parameter(torch.empty(width, 1).uniform_(*map(math.log, STEP_RANGE)))
        self.log_decay = nn.Parameter(torch.full((width, STATES), math.log(0.5)))
        self.frequency = nn.Parameter(math.pi * torch.arange(STATES).repeat(width, 1))
        self.readout = nn.Parameter(torch.randn(width, STATES, 2) * 0.5**0.5)
        self.skip = nn.Parameter(torch.randn(width))
        self.mixing, self.head = nn.Linear(width, 2 * width), nn.Linear(width, classes)

    def kernel(self, length: int) -> Tensor:
        """(H, length): the response to one patch, with each input held for one step."""
        poles = torch.complex(-self.log_decay.exp(), self.frequency)
        rates = poles * self.log_step.exp()
        gains = torch.view_as_complex(self.readout) * (rates.exp() - 1) / poles
        times = torch.arange(length, device=rates.device)
        waves = (rates.imag[..., None] * times + gains.angle()[..., None]).cos()
        return 2 * (gains.abs()[..., None] * (rates.real[..., None] * times).exp() * waves).sum(1)

    def filtered(self, sequence: Tensor) -> Tensor:
        count = sequence.shape[-2]
        kernel = self.kernel(min(count, LONGEST_KERNEL))
        size = next_fast_len(count + kernel.shape[1], real=True)
        spectrum = torch.fft.rfft(sequence.mT, size) * torch.fft.rfft(kernel, size)
        return torch.addcmul(torch.fft.irfft(spectrum, size)[..., :count].mT, sequence, self.skip)

    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        hidden = drop(nn.functional.gelu(self.filtered(embedded.float())))
        return BagOutputs(self.head(nn.functional.glu(self.mixing(hidden)).amax(-2)).float())
