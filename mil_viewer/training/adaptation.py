"""Adapt an encoder to a lab's own training slides, from patches sampled evenly over each.

SimCLR is Chen et al.'s (2020), with a stain's variation in place of colour jitter. The alternating
scheme is Wang et al.'s (2023). Batch statistics stay frozen, since the batches are small.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from mil_viewer.analysis.plan import patches_to_read
from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.cohort.feature_file import Recipe
from mil_viewer.cohort.matching import Entry
from mil_viewer.errors import EncoderError, MilViewerError
from mil_viewer.model.aggregators.abmil import AttentionMil
from mil_viewer.model.aggregators.base import Lesson, keep
from mil_viewer.model.device import choose_device
from mil_viewer.model.encoder import prepared_pixels
from mil_viewer.model.encoder_sources import load_backbone
from mil_viewer.model.weights import ENCODER_PREFIX, hash_weights, take_encoder
from mil_viewer.review.opening import open_slide
from mil_viewer.slide.grid import read_patches
from mil_viewer.slide.stain import normaliser_for
from mil_viewer.store.atomic import write_bytes
from mil_viewer.training.augment import augment
from mil_viewer.training.gathering import Report, Resources
from mil_viewer.training.settings import TrainSettings

BATCH, MOST_OF_A_SLIDE, SAMPLE_BYTES = 32, 256, 2 << 30
ENCODER_RATE, HEAD_RATE = 2e-5, 5e-4
CONTRAST_TEMPERATURE = 0.2
ROUNDS, TEACHER_STEPS = 2, 300


def adapt_encoder(
    recipe: Recipe,
    entries: Sequence[Entry],
    labels: Sequence[int],
    settings: TrainSettings,
    resources: Resources,
    work: Path,
    report: Report,
) -> Recipe:
    """Return the recipe with the adapted encoder, whose weights are kept under `work`."""
    if recipe.encoder.library == "torchscript":
        raise EncoderError(f"{recipe.encoder.name} is a program, and cannot be adapted.")
    choices = settings.adapt, settings.adapt_steps, settings.seed, resources.mpp
    described = repr((recipe.digest(), [entry.path for entry in entries], labels, choices))
    path = (work / f"{hashlib.sha256(described.encode()).hexdigest()[:16]}.encoder").absolute()
    if not path.exists():
        sampled = dict(_sample(recipe, entries, resources))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            bags = list(sampled.values()), [labels[index] for index in sampled]
            network = _Adapter(recipe.encoder, *bags, choose_device(resources.device))
            network.fit(settings, lambda text: report({"event": "note", "text": text}))
        weights = network.backbone.state_dict(prefix=ENCODER_PREFIX)
        write_bytes(path, save({name: value.cpu().contiguous() for name, value in weights.items()}))
    weights = take_encoder(load_file(path))
    changes = {"name": f"{recipe.encoder.name}, adapted", "source": str(path), "embedded": True}
    spec = recipe.encoder.model_copy(update=changes | {"weights_sha256": hash_weights(weights)})
    return recipe.model_copy(update={"encoder": spec})


def contrastive_loss(
    first: Tensor, second: Tensor, temperature: float = CONTRAST_TEMPERATURE
) -> Tensor:
    """Each view should pick out the other view of its own patch, among all of the others."""
    views = nn.functional.normalize(torch.cat([first, second]), dim=1)
    likeness = (views @ views.T / temperature).fill_diagonal_(-torch.inf)
    partners = torch.arange(len(views), device=views.device).roll(len(first))
    return nn.functional.cross_entropy(likeness, partners)


def _sample(
    recipe: Recipe, entries: Sequence[Entry], on: Resources
) -> Iterator[tuple[int, Tensor]]:
    spec, last_error = recipe.encoder, None
    side = round(spec.input_px / spec.crop)
    most, found = int(np.clip(SAMPLE_BYTES / (3 * side**2 * len(entries)), 4, MOST_OF_A_SLIDE)), 0
    for index, entry in enumerate(entries):
        try:
            with open_slide(entry.path, mpp=on.mpp, ignore_review=on.ignore_review) as slide:
                patches = patches_to_read(slide, recipe.patch_um, spec.input_px)[0]
                chosen = np.unique(np.linspace(0, len(patches) - 1, most).astype(int))[:, None]
                read = np.concatenate([read_patches(slide, patches[each], side) for each in chosen])
                pixels = normaliser_for(slide, spec.stain)(read)
        except MilViewerError as error:  # It is reported when the slide is encoded.
            last_error = error
            continue
        resized = [cv2.resize(each, (side, side), interpolation=cv2.INTER_AREA) for each in pixels]
        found += 1
        yield index, torch.from_numpy(np.stack(resized))
    if last_error and not found:
        raise last_error


class _Adapter(nn.Module):
    def __init__(
        self, spec: EncoderSpec, bags: list[Tensor], labels: list[int], device: torch.device
    ) -> None:
        super().__init__()
        self._spec, self._bags, self._labels, self._device = spec, bags, labels, device
        self.backbone = load_backbone(spec, None)[1].float().eval().to(device)
        features = torch.cat(self._all_features())
        width = features.shape[1]
        self.aggregator = AttentionMil(AggregatorSpec(feature_width=width), max(max(labels), 1) + 1)
        self.aggregator.prepare(features, features)
        self.projector = nn.Sequential(nn.Linear(width, 256), nn.ReLU(), nn.Linear(256, 128))
        self.to(device)

    def fit(self, settings: TrainSettings, say: Callable[[str], None]) -> None:
        heads = [*self.aggregator.parameters(), *self.projector.parameters()]
        optimiser, steps = torch.optim.AdamW(heads, HEAD_RATE), settings.adapt_steps
        optimiser.add_param_group({"params": self.backbone.parameters(), "lr": ENCODER_RATE})
        targets: list[tuple[Tensor, Tensor]] = []
        for step in range(steps):
            if settings.adapt == "simclr":
                loss = self._contrast()
            elif settings.adapt == "end-to-end":
                index = self._any_slide()
                logits = self.aggregator(self._features(self._some(self._bags[index])[0])).logits
                loss = Lesson(self._labels[index], keep).loss(logits)
            else:
                targets = targets if step % -(-steps // ROUNDS) else self._teach(optimiser)
                loss = self._distil(targets)
            _descend(optimiser, loss)
            if step % max(steps // 10, 1) == 0:
                say(f"Adapting the encoder, step {step + 1} of {steps}: loss {loss.item():.3f}")

    def _contrast(self) -> Tensor:
        bags = (self._bags[self._any_slide()] for _ in range(BATCH))
        patches = torch.cat([bag[torch.randint(len(bag), (1,))] for bag in bags])
        standard = (self._features(patches) - self.aggregator.feature_mean for _ in range(2))
        first, second = (self.projector(each * self.aggregator.feature_scale) for each in standard)
        return contrastive_loss(first, second)

    def _teach(self, optimiser: torch.optim.Optimizer) -> list[tuple[Tensor, Tensor]]:
        """Train the aggregator on the frozen encoder. Return its patch labels and confidence."""
        features, targets = self._all_features(), []
        for index in (self._any_slide() for _ in range(TEACHER_STEPS)):
            logits = self.aggregator(features[index]).logits
            _descend(optimiser, Lesson(self._labels[index], keep).loss(logits))
        with torch.no_grad():
            for attention, scores in map(
                self.aggregator.read, map(self.aggregator.embed, features)
            ):
                assert attention is not None
                # It is surest of the patches that it attends to most, and least.
                rank = (attention - attention.min()) / (attention.max() - attention.min() + 1e-6)
                targets.append((scores.softmax(-1), (2 * rank[:, 0] - 1).square()))
        return targets

    def _distil(self, targets: list[tuple[Tensor, Tensor]]) -> Tensor:
        index = self._any_slide()
        (patches, rows), (chances, confidence) = self._some(self._bags[index]), targets[index]
        scores = self.aggregator.alone(self.aggregator.embed(self._features(patches)))
        losses = nn.functional.cross_entropy(scores, chances[rows], reduction="none")
        return (confidence[rows] * losses).mean()

    def _any_slide(self) -> int:
        return int(torch.randint(len(self._bags), ()))

    def _some(self, bag: Tensor) -> tuple[Tensor, Tensor]:
        rows = torch.randperm(len(bag))[:BATCH]
        return bag[rows], rows

    def _features(self, patches: Tensor, *, varied: bool = True) -> Tensor:
        pixels = (255 * augment(patches)).permute(0, 2, 3, 1) if varied else patches
        features: Tensor = self.backbone(prepared_pixels(self._spec, pixels.to(self._device)))
        return features

    @torch.no_grad()
    def _all_features(self) -> list[Tensor]:
        return [
            torch.cat([self._features(batch, varied=False) for batch in torch.split(bag, BATCH)])
            for bag in self._bags
        ]


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    optimiser.step()
