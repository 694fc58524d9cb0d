"""Build a whole model from labelled patches, by dealing them into bags of many sizes."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from fine_tune import Labelled, fine_tune
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy

from mil_viewer.catalog.card import ModelCard
from mil_viewer.cohort.bag import Bag
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import dropout
from mil_viewer.model.encoder import Encoder
from mil_viewer.model.familiarity import Familiarity, standardisation
from mil_viewer.model.model import Model
from mil_viewer.model.weights import hash_weights
from mil_viewer.slide.patches import Patches
from mil_viewer.training.augment import augment
from mil_viewer.training.calibration import calibrate

AUGMENTED_COPIES = 2
STEPS, POOL_PATCHES, BAGS_A_STEP = 800, 2048, 192
BAG_SIZES = (16, 20_000)
VALIDATION_SIDES, VALIDATION_BAGS = (10, 141), 600
LEAST_SHARE = 0.015
"""Of a bag that its deposit fills. Smaller ones drown in look-alikes, and are left to findings."""
SMOOTHING = 0.03


def build_model(
    card: ModelCard, train: Labelled, valid: Labelled, epochs: int, look_alike_share: float
) -> Model:
    """Fine-tune, aggregate and calibrate. The slow first step is kept in build/ for a rerun."""
    kept = Path("build") / f"{card.name}-encoder.safetensors"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        save_file(fine_tune(card.encoder, train, valid, epochs), kept)
    weights = load_file(kept)
    spec = card.encoder.model_copy(update={"weights_sha256": hash_weights(weights)})
    card = card.model_copy(update={"encoder": spec})
    encoder = Encoder(spec, weights, torch.device("cpu"))
    torch.manual_seed(0)
    # The encoder knows its own training patches too well; augmented ones are more like new tissue.
    features = torch.cat([encode(encoder, train[0], 1.0) for _ in range(AUGMENTED_COPIES)])
    aggregator = fit_aggregator(card, features, train[1].repeat(AUGMENTED_COPIES), look_alike_share)
    familiarity = Familiarity(card.familiarity_width or features.shape[1])
    familiarity.fit(torch.cat([encode(encoder, train[0]), encode(encoder, train[0], 0.5)]))
    model = Model(card, aggregator, familiarity, weights)
    bags, labels = zip(*validation_bags(encode(encoder, valid[0]), valid[1]), strict=True)
    return model.revised(calibration=calibrate(model, bags, np.array(labels)))


def encode(encoder: Encoder, patches: Tensor, jitter: float = 0) -> Tensor:
    features = []
    for batch in patches.split(64):
        if jitter:
            batch = (augment(batch, jitter) * 255).round().byte().permute(0, 2, 3, 1).contiguous()
        features.append(torch.from_numpy(encoder(batch.numpy())).float())
    return torch.cat(features)


def fit_aggregator(
    card: ModelCard, features: Tensor, labels: Tensor, look_alike_share: float
) -> AttentionMil:
    """Each step scores one pool of patches; a bag is a count for each, so huge bags are cheap."""
    aggregator = AttentionMil(card.aggregator, len(card.classes))
    aggregator.feature_mean, aggregator.feature_scale = standardisation(features)
    drop = dropout(card.aggregator.dropout, torch.default_generator)
    optimiser = torch.optim.AdamW(aggregator.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, STEPS)
    for _ in range(STEPS):
        pool = torch.randint(len(features), (POOL_PATCHES,))
        counts, bag_labels = draw_bags(labels[pool], look_alike_share)
        attention_logits, scores = aggregator.read(aggregator.embed(features[pool]), drop)
        bag_logits = (attention_logits[:, 0] + counts.log()).softmax(1) @ scores
        loss = cross_entropy(bag_logits, bag_labels)
        loss += cross_entropy(scores, labels[pool], label_smoothing=SMOOTHING)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return aggregator


def draw_bags(labels: Tensor, look_alike_share: float) -> tuple[Tensor, Tensor]:
    """Return counts (bags, pool) and labels. Where two lesions meet, the lower class names it."""
    classes = int(labels.max()) + 1
    sizes = torch.empty(BAGS_A_STEP).uniform_(*map(math.log, BAG_SIZES)).exp()
    bag_labels = torch.arange(BAGS_A_STEP) % classes
    wanted = torch.zeros(BAGS_A_STEP, classes)
    for kind in range(1, classes):
        alongside = (bag_labels > 0) & (bag_labels < kind) & (torch.rand(BAGS_A_STEP) < 0.5)
        least = (LEAST_SHARE * sizes).clamp(min=2)
        deposit = least * (0.9 * sizes / least) ** torch.rand(BAGS_A_STEP)
        wanted[:, kind] = deposit * ((bag_labels == kind) | alongside) + look_alike_share * sizes
    wanted[:, 0] = (sizes - wanted.sum(1)).clamp(min=1)
    counts = torch.poisson((wanted / labels.bincount())[:, labels])
    # One sure member of the bag's own class, so that no label is left without a witness.
    witness = torch.multinomial((labels == bag_labels[:, None]).float(), 1)
    return counts.scatter_add_(1, witness, torch.ones(BAGS_A_STEP, 1)), bag_labels


def validation_bags(features: Tensor, labels: Tensor) -> Iterator[tuple[Bag, int]]:
    """Yield square mosaics, with one round deposit in each that is not normal."""
    rng = np.random.default_rng(0)
    by_class = [features[labels == kind].half().numpy() for kind in labels.unique()]
    for index in range(VALIDATION_BAGS):
        label = index % len(by_class)
        side = round(math.exp(rng.uniform(*np.log(VALIDATION_SIDES))))
        patches = square_of_patches(side)
        members = rng.choice(by_class[0], side**2)
        deposit = round(
            math.exp(rng.uniform(*np.log([max(LEAST_SHARE * side**2, 2), side**2 / 2])))
        )
        nearest = np.hypot(*(patches.coords - rng.uniform(0, side, 2)).T).argsort()
        members[nearest[:deposit]] = rng.choice(by_class[label], deposit)
        yield Bag(members, patches), label


def square_of_patches(side: int) -> Patches:
    return Patches(np.indices((side, side))[::-1].reshape(2, -1).T, 1)
