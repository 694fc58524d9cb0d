"""CLAM (Lu et al. 2021). With one branch it predicts as attention MIL does."""

from mil_viewer.model.aggregators.abmil import AttentionMil


class ClamSingleBranch(AttentionMil):
    pass


class ClamMultiBranch(ClamSingleBranch):
    attends_per_class = True
