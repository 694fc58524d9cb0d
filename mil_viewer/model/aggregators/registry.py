"""Aggregators by the name that a model's card gives."""

from functools import partial

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators import simple
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.additive import Additive
from mil_viewer.model.aggregators.bag_of_words import BagOfWords, ScaleHistograms
from mil_viewer.model.aggregators.base import Aggregator
from mil_viewer.model.aggregators.clam import ClamMultiBranch, ClamSingleBranch
from mil_viewer.model.aggregators.coarse_fine import CoarseFine
from mil_viewer.model.aggregators.confounders import Confounders
from mil_viewer.model.aggregators.count import Count
from mil_viewer.model.aggregators.distribution import Distribution
from mil_viewer.model.aggregators.dsmil import Dsmil
from mil_viewer.model.aggregators.dtfd import Dtfd
from mil_viewer.model.aggregators.graph import Graph
from mil_viewer.model.aggregators.rnn import Rnn
from mil_viewer.model.aggregators.s4 import S4
from mil_viewer.model.aggregators.scale_attention import ScaleAttention
from mil_viewer.model.aggregators.self_attention import SelfAttention
from mil_viewer.model.aggregators.transmil import TransMil
from mil_viewer.model.aggregators.voting import Voting
from mil_viewer.model.aggregators.wrapper import Wrapper

AGGREGATORS: dict[str, type[Aggregator]] = {
    "abmil": AttentionMil,
    "clam-sb": ClamSingleBranch,
    "clam-mb": ClamMultiBranch,
    "additive": Additive,
    "dsmil": Dsmil,
    "dtfd": Dtfd,
    "self-attention": SelfAttention,
    "transmil": TransMil,
    "graph": Graph,
    "s4": S4,
    "rnn": Rnn,
    "max": simple.MaxOfScores,
    "mean": simple.MeanOfScores,
    "lse": simple.LogSumExpOfScores,
    "max-embedding": simple.MaxOfEmbeddings,
    "mean-embedding": simple.MeanOfEmbeddings,
    "lse-embedding": simple.LogSumExpOfEmbeddings,
    "distribution": Distribution,
    "count": Count,
    "bag-of-words": BagOfWords,
    "scale-attention": ScaleAttention,
    "scale-histograms": ScaleHistograms,
}
WRAPPERS: dict[str, type[Wrapper]] = {
    "confounders": Confounders,
    "coarse-fine": CoarseFine,
    "voting": Voting,
}
"""From the innermost out."""


def build_aggregator(spec: AggregatorSpec, classes: int) -> Aggregator:
    if unknown := ({spec.name} - set(AGGREGATORS)) | (set(spec.wrappers) - set(WRAPPERS)):
        raise ModelError(f"The aggregator “{unknown.pop()}” needs a newer MIL Viewer.")
    if not spec.wrappers:
        return AGGREGATORS[spec.name](spec, classes)
    inner = spec.model_copy(update={"wrappers": spec.wrappers[:-1]})
    return WRAPPERS[spec.wrappers[-1]](spec, classes, partial(build_aggregator, inner))
