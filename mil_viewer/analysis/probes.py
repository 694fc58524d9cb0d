"""Questions about an analysed slide that need its features. None changes its result."""

import numpy as np

from mil_viewer.analysis.extraction import Extraction
from mil_viewer.analysis.plan import Plan
from mil_viewer.analysis.reading import read_features
from mil_viewer.analysis.regional import regional_probabilities
from mil_viewer.analysis.steering import Steering
from mil_viewer.arrays import Floats
from mil_viewer.cohort.bag import Bag
from mil_viewer.errors import SlideError
from mil_viewer.explain.finer import FinerMap
from mil_viewer.explain.result import Result
from mil_viewer.model.model import Model
from mil_viewer.slide.patches import Patches
from mil_viewer.slide.slide import Slide


def similarity_to(
    patch: int, plan: Plan, result: Result, model: Model, steering: Steering
) -> Floats:
    """Return each patch's cosine with this one, in features standardised over the slide."""
    features = _bag(plan, result, model, steering).features.astype(np.float32)
    features -= features.mean(axis=0)
    features /= features.std(axis=0) + 1e-6
    lengths = np.maximum(np.linalg.norm(features, axis=1), 1e-9)
    return np.asarray(features @ features[patch] / (lengths * lengths[patch]))


def regional_map(plan: Plan, result: Result, model: Model, steering: Steering) -> Floats:
    return regional_probabilities(model, _bag(plan, result, model, steering), steering.checkpoint)


def _bag(plan: Plan, result: Result, model: Model, steering: Steering) -> Bag:
    bag = plan.stored or Extraction(plan.slide, result.patches, model.encoder).run(steering)
    if len(bag.patches) < len(result.patches):
        raise SlideError(f"Part of {plan.slide.path.name} can no longer be read.")
    return bag


def refine(
    patches: Patches, slide: Slide, result: Result, model: Model, steering: Steering
) -> FinerMap:
    bag = Extraction(slide, patches, model.encoder).run(steering)
    attention_logits, scores, _ = read_features(model, bag.features)
    return FinerMap.of(result, bag.patches, attention_logits, scores)
