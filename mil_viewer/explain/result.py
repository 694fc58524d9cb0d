"""What a model makes of a slide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mil_viewer.arrays import Floats, Mask
from mil_viewer.catalog.card import ModelCard
from mil_viewer.explain.findings import Finding, find_lesions
from mil_viewer.explain.patch_map import PatchMap
from mil_viewer.explain.pooling import Pooling, pooled, probabilities
from mil_viewer.explain.shapley import softmax
from mil_viewer.explain.verdict import Verdict, judge
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.regions import NO_EDITS, Edits

UNCALIBRATED_STRONG_EVIDENCE = 1.5
"""About three neighbouring patches at 99%, among 10,000."""


@dataclass(frozen=True, eq=False)
class Result:
    """Arrays have a row for each of N patches, in row-major order, and a column a class."""

    card: ModelCard
    patches: Patches
    attention_logits: Floats | None
    """(N,), or (N, C) if each class has its own; None if the model has no attention."""
    scores: Floats
    """(N, C) logits of each patch alone."""
    shapley: Floats
    """(N, C), in uncalibrated logits of each class against the others."""
    unfamiliar_share: float = 0.0
    spread: float | None = None
    """Standard deviation of the likeliest class's probability under dropout, once complete."""
    pending: int = 0
    unreadable: int = 0
    edits: Edits = NO_EDITS
    similarity: Floats | None = None
    """(N,) to one patch, while the user is asking about that."""
    regional: Floats | None = None
    """(N, C) probabilities of each patch's neighbourhood as a bag, if they were asked for."""
    notice: str = ""
    """Where its features or patches came from, if not from the slide, and what is in doubt."""
    pooling: Pooling = "attention"
    whole_logits: Floats | None = None
    """(C,), where they do not follow from the patches' by a rule."""
    shapley_error: Floats | None = None
    """(N, C) standard errors, where Shapley values are estimated."""

    @property
    def is_complete(self) -> bool:
        return self.pending == 0

    @property
    def share_analysed(self) -> float:
        return len(self.patches) / (len(self.patches) + self.pending + self.unreadable)

    @cached_property
    def class_attention(self) -> Floats | None:
        """(N, C), with each column adding up to 1."""
        if self.attention_logits is None:
            return None
        columns = self.attention_logits.reshape(len(self.patches), -1).astype(np.float64)
        return np.broadcast_to(softmax(columns, axis=0), self.scores.shape)

    @cached_property
    def attention(self) -> Floats | None:
        """(N,), adding up to 1: the mean over classes, where each has its own."""
        return None if self.class_attention is None else self.class_attention.mean(axis=1)

    @property
    def attends_per_class(self) -> bool:
        return self.attention_logits is not None and self.attention_logits.ndim == 2

    @cached_property
    def logits(self) -> Floats:
        """(C,), uncalibrated, for the whole slide."""
        if self.whole_logits is not None:
            return self.whole_logits
        return pooled(self.pooling, self.attention_logits, self.scores)

    @cached_property
    def probabilities(self) -> Floats:
        """(C,), calibrated, for the whole slide."""
        return probabilities(self.card, self.logits)

    @cached_property
    def patch_probabilities(self) -> Floats:
        return probabilities(self.card, self.scores)

    @property
    def likeliest_class(self) -> str:
        return self.card.classes[int(self.probabilities.argmax())]

    @property
    def class_of_interest(self) -> int:
        """The class whose maps to show first: the likeliest that is not the negative one."""
        return max(self.card.positive_classes, key=lambda index: self.probabilities[index])

    @cached_property
    def patch_map(self) -> PatchMap:
        return PatchMap.of(self.patches)

    @cached_property
    def findings(self) -> list[Finding]:
        lesion_classes = self.card.positive_classes if self.card.negative_class else []
        return find_lesions(self.patch_map, self.patch_probabilities, self.shapley, lesion_classes)

    @property
    def strong_findings(self) -> list[Finding]:
        calibration = self.card.calibration
        least = calibration.strong_evidence if calibration else UNCALIBRATED_STRONG_EVIDENCE
        return [finding for finding in self.findings if finding.evidence > least]

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self)

    def probabilities_of(self, chosen: Mask) -> Floats | None:
        """Return what the model would predict for these patches alone, if a rule gives that."""
        if chosen.all():
            return self.probabilities
        if self.pooling == "other" or not chosen.any():
            return None
        logits = None if self.attention_logits is None else self.attention_logits[chosen]
        return probabilities(self.card, pooled(self.pooling, logits, self.scores[chosen]))
