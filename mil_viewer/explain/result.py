"""What a model makes of a slide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mil_viewer.arrays import Floats, Ints, Mask
from mil_viewer.catalog.card import ModelCard
from mil_viewer.explain.findings import Finding, find_lesions
from mil_viewer.explain.patch_map import PatchMap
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
    attention_logits: Floats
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

    @property
    def is_complete(self) -> bool:
        return self.pending == 0

    @property
    def share_analysed(self) -> float:
        return len(self.patches) / (len(self.patches) + self.pending + self.unreadable)

    @cached_property
    def attention(self) -> Floats:
        """(N,), adding up to 1."""
        return softmax(self.attention_logits.astype(np.float64))

    @cached_property
    def probabilities(self) -> Floats:
        """(C,), calibrated, for the whole slide."""
        return self.probabilities_of(slice(None))

    @cached_property
    def patch_probabilities(self) -> Floats:
        return softmax(self.scores.astype(np.float64) / self.card.temperature)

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

    def probabilities_of(self, chosen: Mask | Ints | slice) -> Floats:
        """Return what the model would predict for a slide made of these patches alone."""
        weights = softmax(self.attention_logits[chosen].astype(np.float64))
        return softmax(weights @ self.scores[chosen] / self.card.temperature)
