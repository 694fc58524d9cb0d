"""Aggregators by the name that a model's card gives."""

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.errors import ModelError
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import Aggregator
from mil_viewer.model.aggregators.clam import ClamMultiBranch, ClamSingleBranch
from mil_viewer.model.aggregators.dsmil import Dsmil

AGGREGATORS: dict[str, type[Aggregator]] = {
    "abmil": AttentionMil,
    "clam-sb": ClamSingleBranch,
    "clam-mb": ClamMultiBranch,
    "dsmil": Dsmil,
}


def build_aggregator(spec: AggregatorSpec, classes: int) -> Aggregator:
    if spec.name not in AGGREGATORS:
        raise ModelError(f"The aggregator “{spec.name}” needs a newer MIL Viewer.")
    return AGGREGATORS[spec.name](spec, classes)
