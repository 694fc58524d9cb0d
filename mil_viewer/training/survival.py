"""Figures for survival times, some of which are censored."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import CensoredData, ecdf

from mil_viewer.arrays import Floats, Ints
from mil_viewer.errors import MilViewerError

TEMPERATURE_RANGE = (0.05, 20.0)


def _comes_first(times: Floats, events: Ints) -> np.ndarray:
    """(N, N): whether the row is known to have had its event before the column."""
    is_tied = (times[:, None] == times) & (events == 0)
    return np.asarray(((times[:, None] < times) | is_tied) & (events == 1)[:, None])


def comparable_pairs(times: Floats, events: Ints) -> Ints:
    if not len(pairs := np.argwhere(_comes_first(times, events))):
        raise MilViewerError("In one part of the split no event comes before another slide's time.")
    return pairs


def concordance(times: Floats, events: Ints, risks: Floats) -> float:
    """Harrell's: the share of comparable pairs in which the earlier event has the higher risk."""
    gaps = (risks[:, None] - risks)[_comes_first(times, events)]
    return float(np.mean(np.sign(gaps)) + 1) / 2 if len(gaps) else np.nan


def fit_risk_scale(times: Floats, events: Ints, risks: Floats) -> tuple[float, float]:
    """Return the temperature that makes gaps in risk the log-odds of coming first, and its loss."""
    earlier, later = comparable_pairs(times, events).T
    gaps, doubt = risks[earlier] - risks[later], 1 / (events.sum() + 2)

    def loss(sharpness: float) -> float:
        return float(np.mean(np.logaddexp(0, -sharpness * gaps) + doubt * sharpness * gaps))

    best = minimize_scalar(loss, bounds=[1 / each for each in TEMPERATURE_RANGE[::-1]])
    return float(1 / best.x), float(best.fun)


def kaplan_meier(times: Floats, events: Ints) -> tuple[Floats, Floats]:
    """Return times, from 0, and the share without an event from each on."""
    curve = ecdf(CensoredData.right_censored(times, events == 0)).sf
    return np.append(0, curve.quantiles), np.append(1, curve.probabilities)
