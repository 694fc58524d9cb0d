import timeit

import numpy as np

from mil_viewer import shapley_values
from mil_viewer.analysis.reading import bag_logits
from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators.registry import build_aggregator


def sampled(logits, scores, permutations):
    rng, values = np.random.default_rng(0), np.zeros_like(scores)
    weights = np.exp(logits - logits.max())[:, None]
    for _ in range(permutations):
        order = rng.permutation(len(logits))
        worth = (weights[order] * scores[order]).cumsum(0) / weights[order].cumsum(0)
        values[order] += np.diff(worth, axis=0, prepend=0)
    return values / permutations


def milliseconds(function, *arguments):
    return 1000 * np.median(timeit.repeat(lambda: function(*arguments), number=1, repeat=9))


def measure():
    network = build_aggregator(AggregatorSpec(feature_width=1024), 3)
    rng = np.random.default_rng(0)
    for count in (10_000, 100_000):
        bag = rng.normal(0, 2, count), rng.normal(0, 3, (count, 3))
        exact, rough = milliseconds(shapley_values, *bag), milliseconds(sampled, *bag, 10)
        forward = milliseconds(bag_logits, network, rng.random((count, 1024), np.float32))
        others = f"10 permutations {rough:.0f} ms; the aggregator's forward pass {forward:.0f} ms"
        yield f"{count:,} patches, 3 classes", f"{exact:.0f} ms; {others}"
