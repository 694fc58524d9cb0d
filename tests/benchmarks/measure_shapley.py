import timeit

import numpy as np

from mil_viewer import shapley_values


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
    rng = np.random.default_rng(0)
    for count in (10_000, 100_000):
        bag = rng.normal(0, 2, count), rng.normal(0, 3, (count, 3))
        exact, rough = milliseconds(shapley_values, *bag), milliseconds(sampled, *bag, 10)
        yield f"{count:,} patches, 3 classes", f"{exact:.0f} ms; 10 permutations {rough:.0f} ms"
