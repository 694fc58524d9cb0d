"""The methods and recipes that `train` offers, and which go together. docs/methods.md has more."""

from collections.abc import Sequence
from dataclasses import dataclass

from mil_viewer.errors import MilViewerError

PMIL = "pmil"


@dataclass(frozen=True)
class Method:
    title: str
    has_attention: bool = False
    needs_classes: bool = False
    """Whether it learns from patch labels that it infers, which a survival time does not give."""
    needs_context: bool = False
    hidden_width: int = 512
    learning_rate: float = 1e-4


METHODS = {
    PMIL: Method("Gated attention with pseudo bags", True, needs_classes=True),
    "abmil": Method("Gated attention", True),
    "abmil-plain": Method("Attention without a gate", True),
    "clam-sb": Method("CLAM, with one branch", True, needs_classes=True),
    "clam-mb": Method("CLAM, with a branch a class", True, needs_classes=True),
    "additive": Method("Additive attention", True),
    "dsmil": Method("Dual-stream MIL", True, needs_classes=True, learning_rate=1e-3),
    "dtfd": Method("Two tiers of attention", True, needs_classes=True),
    "self-attention": Method("Self-attention, then attention", True, hidden_width=256),
    "transmil": Method("Transformer", True, hidden_width=128, learning_rate=2e-4),
    "graph": Method("Graph of similar patches", True, hidden_width=128, learning_rate=3e-4),
    "s4": Method("State-space model", hidden_width=128, learning_rate=3e-4),
    "rnn": Method("RNN over the top patches", needs_classes=True, hidden_width=256),
    "max": Method("Maximum of patch scores"),
    "mean": Method("Mean of patch scores"),
    "lse": Method("Log-sum-exp of patch scores"),
    "max-embedding": Method("Maximum of embeddings", learning_rate=5e-4),
    "mean-embedding": Method("Mean of embeddings"),
    "lse-embedding": Method("Log-sum-exp of embeddings"),
    "distribution": Method("Distributions of features", hidden_width=128, learning_rate=5e-4),
    "count": Method("Count of patch classes", needs_classes=True, learning_rate=3e-4),
    "bag-of-words": Method("Histogram of visual words", learning_rate=1e-3),
    "scale-attention": Method("Attention over two scales", True, needs_context=True),
    "scale-histograms": Method("A histogram a scale", needs_context=True, learning_rate=1e-3),
}


@dataclass(frozen=True)
class TrainingRecipe:
    title: str
    needs_attention: bool = False
    needs_classes: bool = False
    needs_negative: bool = False
    needs_embedding: bool = False
    wraps: bool = False
    """Whether it changes the network that predicts, and so makes its Shapley values estimates."""


RECIPES = {
    "pseudo-bags": TrainingRecipe("Pseudo bags", needs_classes=True),
    "sampling": TrainingRecipe("Random patches"),
    "voting": TrainingRecipe("Random patches, with voting", needs_classes=True, wraps=True),
    "clusters": TrainingRecipe("Patches from each cluster", needs_attention=True),
    "mixup": TrainingRecipe("MixUp within a slide"),
    "virtual-bags": TrainingRecipe("Virtual bags", needs_attention=True, needs_classes=True),
    "score-labels": TrainingRecipe("Patch labels from scores", False, True, True),
    "attention-labels": TrainingRecipe("Patch labels from attention", True, True, True),
    "domain-adversarial": TrainingRecipe("Domain-adversarial head", needs_embedding=True),
    "confounders": TrainingRecipe("Confounder adjustment", wraps=True),
    "coarse-fine": TrainingRecipe("Coarse and fine heads", False, True, True, wraps=True),
}
ADAPTATIONS = {
    "simclr": "By SimCLR, without labels",
    "end-to-end": "From slide labels, end to end",
    "alternating": "From slide labels, alternating with an aggregator",
}
_WITH_FIXED_EMBEDDING = ("bag-of-words", "scale-histograms")


def check_choices(
    method: str, recipes: Sequence[str], classes: int, has_negative: bool = True
) -> None:
    """`classes` is 1 for survival."""
    for names, known, kind in (([method], [*METHODS], "method"), (recipes, [*RECIPES], "recipe")):
        if unknown := sorted(set(names) - set(known)):
            raise MilViewerError(f"There is no {kind} “{unknown[0]}”; try {', '.join(known)}.")
    if classes == 1 and METHODS[method].needs_classes:
        raise MilViewerError(f"{method} needs class labels, so it cannot learn survival.")
    for name in recipes:
        recipe = RECIPES[name]
        lacks = {
            f"attention, which {method} lacks": (
                recipe.needs_attention and not METHODS[method].has_attention
            ),
            f"a learnt embedding, which {method} lacks": (
                recipe.needs_embedding and method in _WITH_FIXED_EMBEDDING
            ),
            "class labels, not survival times": recipe.needs_classes and classes == 1,
            "a negative class": recipe.needs_negative and not has_negative,
            "two classes besides the negative one": name == "coarse-fine" and classes < 3,
        }
        if need := next((what for what, is_lacking in lacks.items() if is_lacking), None):
            raise MilViewerError(f"The recipe {name} needs {need}.")
