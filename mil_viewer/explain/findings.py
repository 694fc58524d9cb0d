"""Findings: connected patches that look like a lesion, ranked by their Shapley values."""

from dataclasses import dataclass

import cv2
import numpy as np

from mil_viewer.arrays import Floats, Ints
from mil_viewer.explain.patch_map import PatchMap

OUTLINE_PROBABILITY = 0.5
_SUREST = 1 - 1e-4


@dataclass(frozen=True)
class Finding:
    class_index: int
    members: Ints
    shapley: float
    evidence: float
    """The sum of its patches' own log-odds, over the log of the slide's patch count.

    The largest cluster that chance throws up grows with that log. Attention, in contrast, is
    diluted by the count itself.
    """


def find_lesions(
    patch_map: PatchMap, probabilities: Floats, shapley: Floats, classes: list[int]
) -> list[Finding]:
    findings = []
    for class_index in classes:
        probability = probabilities[:, class_index].clip(1 - _SUREST, _SUREST)
        per_patch = np.log(probability / (1 - probability)) / np.log(max(len(probability), 3))
        suspicious = np.append(probability > OUTLINE_PROBABILITY, False)[patch_map.indices]
        labels = np.zeros(len(probability), np.int32)
        components = cv2.connectedComponents(suspicious.view(np.uint8))[1]
        labels[patch_map.indices[suspicious]] = components[suspicious]
        groups = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
        values, evidence = (
            np.bincount(labels, each).tolist() for each in (shapley[:, class_index], per_patch)
        )
        findings += [
            Finding(class_index, groups[label], values[label], evidence[label])
            for label in range(1, len(groups))
        ]
    return sorted(findings, key=lambda finding: -finding.shapley)
