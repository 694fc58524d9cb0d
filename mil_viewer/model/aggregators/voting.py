"""Prediction by the votes of random samples, for a network that was trained on such samples.

The samples are a seeded partition of the slide, so that no patch goes unseen, and each votes with
its probabilities.
"""

import math

import torch
from torch import Tensor

from mil_viewer.model.aggregators.base import BagOutputs, Drop, keep
from mil_viewer.model.aggregators.wrapper import Wrapper


class Voting(Wrapper):
    def pool(self, embedded: Tensor, drop: Drop = keep) -> BagOutputs:
        count, size = embedded.shape[-2], int(self.spec.options["sample_size"])
        if count <= size:
            return self.inner.pool(embedded, drop)
        order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
        samples = [each.sort().values for each in order.tensor_split(-(-count // size))]
        votes = [self.inner.pool(embedded[each], drop) for each in samples]
        logits = torch.stack([each.logits.log_softmax(-1) for each in votes]).logsumexp(0)
        shares = [
            v.attention_logits.log_softmax(0) for v in votes if v.attention_logits is not None
        ]
        attention = torch.cat(shares)[torch.cat(samples).argsort()] if shares else None
        return BagOutputs(logits - math.log(len(votes)), attention)
