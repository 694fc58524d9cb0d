"""One program trains one method on the cohort. Reading the files is not timed.

It prints, for each setting and seed, validation AUC against time, and the test AUC at the end.
"""

import copy
import itertools
import json
import sys
import time

import numpy as np
import torch
from measure_ablations import SEEDS, parts

from mil_viewer.analysis.reading import bag_logits
from mil_viewer.cohort.labels import Part
from mil_viewer.explain.agreement import binary_auc
from mil_viewer.model.familiarity import standardisation
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.trainer import Trainer

TRAIN, VALID, TEST = (parts("resnet50-trunc")[part][0] for part in Part)
PEER_SETTINGS = {"batch": 1, "rate": 5e-4}, {"batch": 8, "rate": 5e-4, "standardised": True}
MOST_SECONDS, PATIENCE = 40, 5


def ours(method, seed):
    started, curve = time.perf_counter(), []
    trainer = Trainer(TRAIN, VALID, TrainSettings(method=method, seed=seed), torch.device("cpu"))
    network = trainer.run(lambda e: curve.append((time.perf_counter() - started, e.valid_auc)))
    logits = np.array([bag_logits(network, bag.features).numpy() for bag in TEST])
    return {"curve": curve, "test": binary_auc(TEST.labels == 1, np.diff(logits)[:, 0])}


class InstanceLoss(torch.nn.Module):
    def forward(self, logits, labels):
        return torch.nn.functional.cross_entropy(logits, labels.long().flatten())


def peer_network(method, width):
    """Each has the layers and widths of ours, as far as torchmil's arguments allow."""
    from torchmil import models

    first = {"feat_ext": torch.nn.Sequential(torch.nn.Linear(width, 512), torch.nn.ReLU())}
    network = {
        "abmil": lambda: models.ABMIL((width,), gated=True, **first),
        "clam-sb": lambda: models.CLAM_SB((width,), gated=True, k_sample=8, **first),
        "dsmil": lambda: models.DSMIL((width,), nonlinear_q=True),
        "dtfd": lambda: models.DTFDMIL((width,), n_groups=5, **first),
        "transmil": lambda: models.TransMIL((width,), att_dim=128),
    }[method]()
    if method == "clam-sb":  # Both of its own instance losses fail on these bags.
        network.inst_loss_fn = InstanceLoss()
    return network


def masks(network, bags):
    """Its DTFD fails without a mask, and its TransMIL takes none."""
    return () if type(network).__name__ != "DTFDMIL" else (torch.ones(bags.shape[:2], dtype=bool),)


def stacked(bags):
    """A few slides have fewer patches than the rest, and repeat some to fill a batch."""
    features = [np.resize(bag.features, (256, bag.features.shape[1])) for bag in bags]
    return torch.from_numpy(np.array(features)).float()


@torch.no_grad()
def peer_auc(network, features, bags):
    scores = torch.cat(
        [network.eval()(batch, *masks(network, batch)) for batch in features.split(8)]
    )
    return binary_auc(bags.labels == 1, scores.numpy())


def torchmil(method, seed, batch, rate, standardised=False):
    torch.manual_seed(seed)
    train, valid, labels = stacked(TRAIN), stacked(VALID), torch.from_numpy(TRAIN.labels)
    mean, scale = standardisation(train.flatten(0, 1)) if standardised else (0, 1)
    train, valid, test = ((each - mean) * scale for each in (train, valid, stacked(TEST)))
    network, curve = peer_network(method, train.shape[-1]), []
    started, optimiser = time.perf_counter(), torch.optim.Adam(network.parameters(), rate)
    for epoch in itertools.count():
        for chosen in torch.randperm(len(train)).split(batch):
            optimiser.zero_grad()
            bags = train[chosen]
            losses = network.train().compute_loss(labels[chosen], bags, *masks(network, bags))[1]
            sum(losses.values()).backward()
            optimiser.step()
        auc = peer_auc(network, valid, VALID)
        curve.append((time.perf_counter() - started, auc))
        if (best_epoch := np.argmax([auc for _, auc in curve])) == epoch:
            best = copy.deepcopy(network)
        if epoch - best_epoch >= PATIENCE or curve[-1][0] > MOST_SECONDS:
            break
    return {"curve": curve, "test": peer_auc(best, test, TEST)}


if __name__ == "__main__":
    program, name = sys.argv[1:]
    settings = PEER_SETTINGS if program == "torchmil" else [{}]
    print(json.dumps([[globals()[program](name, s, **each) for s in SEEDS] for each in settings]))
