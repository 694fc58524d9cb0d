"""The PMIL paper's ablations: each row changes one setting from the defaults."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import torch
from inputs import cohort, cohort_features

from mil_viewer.analysis.reading import patch_outputs
from mil_viewer.cohort.labels import Part
from mil_viewer.cohort.study import Source, design_study
from mil_viewer.cohort.truth import Truth
from mil_viewer.explain.agreement import binary_auc
from mil_viewer.explain.shapley import shapley_values, softmax
from mil_viewer.review.shapes import patches_inside
from mil_viewer.training.bag_set import BagSet
from mil_viewer.training.scoring import class_indices
from mil_viewer.training.settings import TrainSettings
from mil_viewer.training.trainer import Trainer

COLUMNS = ("Setting", "Slide AUC", "Patch AUC", "Mislabelled pseudo bags", "Top ten's attention")
SEEDS = (0, 1, 2)
ROWS = {
    "Defaults: exact Shapley, M up to 10, progressive, 2 rounds": {},
    "No pseudo bags (`abmil`)": {"method": "abmil"},
    "Importance: random": {"importance": "random"},
    "Importance: attention": {"importance": "attention"},
    "Importance: approximate, mu 10, tau 3": {"importance": "approximate"},
    "Approximate, mu 2": {"importance": "approximate", "mu": 2},
    "Approximate, tau 1": {"importance": "approximate", "tau": 1},
    "Largest M 5": {"max_pseudo_bags": 5},
    "Largest M 14": {"max_pseudo_bags": 14},
    "M fixed at 10": {"progressive": False},
    "1 round": {"rounds": 1},
}


@cache
def parts(encoder):
    """Return each part's bags, with the tumour patches of each."""
    source = Source(cohort() / "labels.csv", features=cohort_features(encoder))
    study = design_study(source, 0, None, None)
    truth, loaded = Truth(cohort() / "truth.csv", study.cohort.entries), {}
    for part, entries in study.split.items():
        bags = BagSet([entry.path for entry in entries], class_indices(study.classes, entries))
        shapes = (truth.shapes(entry.slide_id, None) for entry in entries)
        loaded[part] = (
            bags,
            [patches_inside(b.patches, s) for b, s in zip(bags, shapes, strict=True)],
        )
    return loaded


def aucs_and_concentration(aggregator, bags, tumours):
    slide_scores, patch_aucs, top_shares = [], [], []
    for bag, tumour in zip(bags, tumours, strict=True):
        attention, scores = (
            each.squeeze(-1).numpy() for each in patch_outputs(aggregator, bag.features)
        )
        log_odds, weights = np.diff(scores), softmax(attention)
        slide_scores.append(weights @ log_odds[:, 0])
        if tumour.any():
            patch_aucs.append(binary_auc(tumour, shapley_values(attention, log_odds)[:, 0]))
            top_shares.append(np.sort(weights)[-10:].sum())
    return (
        binary_auc(bags.labels == 1, np.array(slide_scores)),
        np.mean(patch_aucs),
        np.mean(top_shares),
    )


def run(changes, seed, measured_on=Part.TEST, encoder="resnet50-trunc"):
    loaded = parts(encoder)
    (train, tumours), settings = loaded[Part.TRAIN], TrainSettings(seed=seed, **changes)
    trainer = Trainer(train, loaded[Part.VALID][0], settings, torch.device("cpu"))
    slide, patch, top = aucs_and_concentration(trainer.run(), *loaded[measured_on])
    # Of the last deal: pseudo bags from tumour slides that hold no tumour patch.
    deals = [
        (dealt, tumour)
        for dealt, tumour in zip(trainer.dealt, tumours, strict=True)
        if tumour.any()
    ]
    empty = np.concatenate([np.bincount(dealt, tumour) == 0 for dealt, tumour in deals])
    return slide, patch, 100 * empty.mean(), 100 * top


def one_process_a_core():
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(os.cpu_count(), spawn, torch.set_num_threads, (1,))


def measure():
    cohort_features()
    with one_process_a_core() as pool:
        runs = {
            name: [pool.submit(run, changes, s) for s in SEEDS] for name, changes in ROWS.items()
        }
        for name, futures in runs.items():
            figures = np.transpose([future.result() for future in futures])
            forms = ["{:.3f} ± {:.3f}"] * 2 + ["{:.1f} ± {:.1f}%", "{:.0f} ± {:.0f}%"]
            yield (
                name,
                *(f.format(v.mean(), v.std(ddof=1)) for f, v in zip(forms, figures, strict=True)),
            )
