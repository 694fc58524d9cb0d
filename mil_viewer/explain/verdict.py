"""Decide whether a result earns a verdict, and say so in plain words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mil_viewer.catalog.card import RISK_GROUPS
from mil_viewer.wording import count

if TYPE_CHECKING:
    from mil_viewer.explain.result import Result

CONFIDENCE_WORDS = {0.9: "High confidence", 0.7: "Moderate confidence", 0.0: "Low confidence"}
UNCERTAIN = "Uncertain"
UNFAMILIAR = "Outside this model's experience"
UNCALIBRATED = "Not calibrated; tissue not checked"


@dataclass(frozen=True)
class Verdict:
    prediction: str | None
    """The class, or None where the model should not be believed."""
    confidence: str
    reason: str
    provisional: str = ""
    """For part of a slide, how much of it has been analysed."""
    edited: str = ""
    """What the user's regions took out or added."""

    notice: str = ""

    @property
    def caveats(self) -> list[str]:
        """Whatever shows the headline shows these with it."""
        return [each for each in (self.provisional, self.edited, self.notice) if each]

    @property
    def headline(self) -> str:
        if self.prediction is None:
            return self.confidence
        name = self.prediction[:1].upper() + self.prediction[1:]
        return f"{name} so far" if self.provisional else name


def judge(result: "Result") -> Verdict:
    share = min(int(100 * result.share_analysed), 99)
    provisional = "" if result.is_complete else f"Provisional: {share}% of the tissue analysed"
    changes = zip(result.edits, ("excluded", "added"), strict=True)
    edited = " and ".join(f"{count(number, 'patch')} {verb}" for number, verb in changes if number)
    edited = edited and f"{edited} by hand"
    gap = f"{count(result.unreadable, 'patch')} could not be read" if result.unreadable else ""
    notice = "; ".join(filter(None, (gap, result.notice)))
    if doubt := _doubt(result):
        return Verdict(None, *doubt, provisional, edited, notice)
    word = next(w for least, w in CONFIDENCE_WORDS.items() if _sureness(result) >= least)
    confidence = word if result.card.calibration else UNCALIBRATED
    if result.card.task == "risk":
        chance = f"{np.clip(result.probabilities[0], 0.01, 0.99):.0%}"
        reason = (
            f"Risk {result.logits[0]:+.2f}: a {chance} chance of the event before a median patient."
        )
        side = RISK_GROUPS[int(result.probabilities[0] > 0.5)]
        return Verdict(side, confidence, reason, provisional, edited, notice)
    return Verdict(result.likeliest_class, confidence, "", provisional, edited, notice)


def _sureness(result: "Result") -> float:
    chances = result.probabilities
    return float(max(chances[0], 1 - chances[0]) if len(chances) == 1 else chances.max())


def _doubt(result: "Result") -> tuple[str, str] | None:
    calibration = result.card.calibration
    if calibration and result.unfamiliar_share > calibration.max_unfamiliar_share:
        share = f"{result.unfamiliar_share:.0%}"
        return UNFAMILIAR, f"{share} of the patches look unlike the tissue it was trained on."
    if result.likeliest_class == result.card.negative_class:
        if strong := len(result.strong_findings):
            reason = "The slide as a whole scores as negative, but part of it does not."
            return f"{UNCERTAIN}: check {count(strong, 'finding')}", reason
        if result.unreadable:
            reason = "A lesion could lie in the part that was not read."
            return f"{UNCERTAIN}: {count(result.unreadable, 'patch')} unreadable", reason
    if result.card.task == "sigmoid" and (likely := int((result.probabilities > 0.5).sum())) != 1:
        return UNCERTAIN, f"{'Several classes are' if likely else 'No class is'} likely."
    if calibration and _sureness(result) < calibration.min_probability:
        return UNCERTAIN, "The probability is borderline."
    if calibration and (result.spread or 0) > calibration.max_spread:
        return UNCERTAIN, "Repeated passes disagree."
    return None
