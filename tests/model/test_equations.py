"""Each paper's equation on a small case, computed apart from the network and as it is printed."""

import math

import numpy as np
import pytest
import torch
from scipy.special import expit, log_softmax, softmax

from mil_viewer.catalog.card import AggregatorSpec
from mil_viewer.model.aggregators import distribution, simple, transmil
from mil_viewer.model.aggregators.base import Lesson, dropout, keep
from mil_viewer.model.aggregators.registry import build_aggregator
from mil_viewer.model.familiarity import standardisation
from mil_viewer.slide.stain import GLASS, USUAL_STAINS, Stains, estimate_stains, restained
from mil_viewer.training.adaptation import contrastive_loss
from mil_viewer.training.recipes.clusters import uneven_attention
from mil_viewer.training.recipes.domain_adversarial import reversed_gradient
from mil_viewer.training.recipes.proxy_labels import proxy_labels

X = np.random.default_rng(0).normal(size=(12, 6)).astype(np.float32)


class Case:
    """A network with random weights, which are at hand as arrays."""

    def __init__(self, name, classes=3, **spec):
        spec = AggregatorSpec(
            name=name, feature_width=6, hidden_width=16, attention_width=4, **spec
        )
        self.network = build_aggregator(spec, classes).requires_grad_(False)
        generator = torch.Generator().manual_seed(0)
        for each in self.network.parameters():
            each.normal_(0, 0.4, generator=generator)
        self.w = {name: each.numpy() for name, each in self.network.state_dict().items()}
        self.outputs = self.network(torch.from_numpy(X))

    def layer(self, name, values):
        return values @ self.w[f"{name}.weight"].T + self.w.get(f"{name}.bias", 0)

    def embedded(self, prefix=""):
        return relu(self.layer(f"{prefix}projection", X))

    def attention(self, hidden, prefix=""):
        content, gate = np.split(self.layer(f"{prefix}gates", hidden), 2, axis=1)
        return softmax(self.layer(f"{prefix}attention", np.tanh(content) * expit(gate)), axis=0)

    def attention_mil(self, hidden, prefix=""):
        return self.layer(f"{prefix}head", self.attention(hidden, prefix)[:, 0] @ hidden)

    def gives(self, logits):
        return self.outputs.logits.numpy() == pytest.approx(logits, abs=1e-4)


def relu(values):
    return np.maximum(values, 0)


def test_attention_pooling_gated_and_plain():
    gated, plain = Case("abmil"), Case("abmil", gated=False)
    assert gated.gives(gated.attention_mil(gated.embedded()))
    hidden = plain.embedded()
    weights = softmax(plain.layer("attention", np.tanh(plain.layer("gates", hidden)))[:, 0])
    assert plain.gives(plain.layer("head", weights @ hidden))


def test_log_sum_exp_lies_between_the_mean_and_the_maximum():
    values = torch.tensor([[0.0], [math.log(3)]])
    assert simple.log_sum_exp(values, 1) == pytest.approx(math.log(2))
    assert simple.log_sum_exp(values, 1e3) == pytest.approx(math.log(3), abs=1e-3)
    assert simple.log_sum_exp(values, 1e-2) == pytest.approx(math.log(3) / 2, abs=2e-3)


def test_additive_mil_sums_the_predictions_for_weighted_patches():
    case = Case("additive")
    weighted = case.attention(case.embedded()) * case.embedded()
    assert case.gives(case.layer("head", relu(case.layer("predictor", weighted)).sum(0)))


def test_clam_has_a_branch_a_class_and_a_loss_on_its_extreme_patches():
    case = Case("clam-mb")
    hidden = case.embedded()
    weights = case.attention(hidden)
    assert case.gives(np.diag(case.layer("head", weights.T @ hidden)))
    chances = expit(hidden @ case.w["instance"][1, :-1] + case.w["instance"][1, -1])
    is_top = weights[:, 1] > np.median(weights[:, 1])
    expected = -np.log(np.where(is_top, chances, 1 - chances)).mean() * 0.3 / 0.7
    loss = case.network.own_loss(torch.from_numpy(hidden), case.outputs, Lesson(1, keep))
    assert loss == pytest.approx(expected, abs=1e-5)


def test_dsmil_weighs_patches_by_their_likeness_to_the_critical_one():
    case = Case("dsmil")
    queries = np.tanh(case.layer("query.2", relu(case.layer("query.0", X))))
    weights = softmax(queries @ queries[case.layer("instance", X).argmax(0)].T / 4**0.5, axis=0)
    bag = (weights.T @ X).ravel() @ case.w["head.weight"].T
    assert case.gives(bag + case.w["head.bias"])
    both = Case("dsmil", options={"both_streams": True})
    assert both.gives((bag + case.layer("instance", X).max(0)) / 2 + case.w["head.bias"])


def test_self_attention_is_added_before_pooling():
    case = Case("self-attention")
    hidden = case.embedded("reader.")
    query, key, value = (case.layer(name, hidden) for name in ("query", "key", "value"))
    mixed = case.layer("output", softmax(query @ key.T, axis=1) @ value)
    assert case.gives(case.attention_mil(hidden + case.w["gain"] * mixed, "reader."))


def test_the_second_tier_attends_to_the_pseudo_bags_means():
    case = Case("dtfd")
    parts = [case.embedded("reader.")[start::5] for start in range(5)]
    means = np.array([case.attention(part, "first.")[:, 0] @ part for part in parts])
    assert case.gives(case.attention_mil(means, "reader."))


def test_graph_layers_average_the_nearest_patches():
    case = Case("graph")
    hidden = case.embedded("reader.")
    nearest = np.linalg.norm(hidden[:, None] - hidden, axis=2).argsort(1)[:, :8]
    for name in ("layers.0", "layers.1"):
        hidden = hidden + relu(case.layer(name, hidden[nearest].mean(1)))
    assert case.gives(case.attention_mil(hidden, "reader."))


def test_the_rnn_reads_the_ten_most_suspicious_patches_in_order():
    case, state = Case("rnn"), np.zeros(4)
    hidden = case.embedded()
    for patch in hidden[np.argsort(-case.layer("instance", hidden).max(1))[:10]]:
        state = relu(case.layer("input", patch) + case.layer("recurrence", state))
    assert case.gives(case.layer("head", state))


def test_the_state_space_convolution_equals_its_recurrence():
    case = Case("s4")
    poles = -np.exp(case.w["log_decay"]) + 1j * case.w["frequency"]
    kept, readout = np.exp(poles * np.exp(case.w["log_step"])), case.w["readout"] @ [1, 1j]
    state, outputs = 0, []
    for patch in case.embedded():
        state = kept * state + (kept - 1) / poles * patch[:, None]
        outputs.append(2 * (readout * state).sum(1).real + case.w["skip"] * patch)
    filtered = case.network.filtered(torch.from_numpy(case.embedded()))
    assert filtered.numpy() == pytest.approx(np.array(outputs), abs=1e-4)


def test_distribution_pooling_samples_a_kernel_density():
    near, far = math.exp(-0.5), math.exp(-2)
    sums = np.array([1 + near, near + 1, far + near])
    pooled = distribution.densities(torch.tensor([[0.0], [0.5]]), bins=3, bandwidth=0.5)
    assert pooled[0].numpy() == pytest.approx(sums / sums.sum())


def test_nystrom_attention_is_exact_where_patches_repeat_their_landmarks():
    kinds = (3 * torch.eye(4)).repeat_interleave(5, dim=0)[None, None]
    values = torch.randn(1, 1, 20, 4, generator=torch.Generator().manual_seed(0))
    exact = softmax((kinds @ kinds.mT / 2).numpy(), axis=-1) @ values.numpy()
    assert transmil.nystrom(kinds, kinds, values, 4).numpy() == pytest.approx(exact, abs=1e-4)


def test_coarse_and_fine_answers_multiply():
    case = Case("abmil", wrappers=("coarse-fine",))
    coarse, fine = (softmax(case.attention_mil(case.embedded(p), p)) for p in ("inner.", "fine."))
    assert case.gives(np.log([coarse[0], *(coarse[1] * fine)]))


def test_the_kl_term_is_zero_only_where_each_cluster_is_attended_to_evenly():
    clusters = torch.tensor([0, 0, 1, 1])
    assert uneven_attention(torch.tensor([5.0, 5, 1, 1]), clusters) == pytest.approx(0, abs=1e-6)
    divergence = 0.5 * math.log(0.5 / 0.25) + 0.5 * math.log(0.5 / 0.75)
    logits = torch.tensor([0, math.log(3), 1, 1])
    assert uneven_attention(logits, clusters) == pytest.approx(divergence / 2, abs=1e-6)


def test_proxy_labels_go_to_both_ends_of_a_positive_slide_and_all_of_a_negative():
    evidence = torch.arange(20.0).flip(0)
    patches, labels = proxy_labels(evidence, 2)
    labelled = dict(zip(patches.tolist(), labels.tolist(), strict=True))
    assert labelled == {0: 2} | dict.fromkeys(range(14, 20), 0)
    assert proxy_labels(evidence, 0)[1].tolist() == [0] * 20


def test_gradient_reversal_changes_nothing_but_the_gradient():
    values = torch.tensor([2.0], requires_grad=True)
    (output := reversed_gradient(values, 0.25)).backward()
    assert (output.item(), values.grad.item()) == (2, -0.25)


def test_the_contrastive_loss_leaves_each_view_out_of_its_own_sum():
    # Each view has its partner at a cosine of 1, and two others at 0.
    expected = -log_softmax([1 / 0.5, 0, 0])[0]
    assert contrastive_loss(torch.eye(2), 3 * torch.eye(2), 0.5) == pytest.approx(expected)


def test_macenko_recovers_known_stains_and_replaces_them():
    amounts = np.random.default_rng(0).uniform(0, 1, (20_000, 2))
    amounts[::10, 0] = amounts[1::10, 1] = 0
    faded = Stains((0.9, 1.0, 0.45), (0.3, 0.9, 0.4))
    pixels, wanted = (
        (GLASS * np.exp(-amounts @ np.array(each)) - 0.5).astype(np.uint8)
        for each in (faded, USUAL_STAINS)
    )
    found = estimate_stains(pixels)
    assert np.array(found) == pytest.approx(np.array(faded), abs=0.04)
    assert np.abs(restained(pixels, found, USUAL_STAINS) - wanted.astype(int)).mean() < 2


def test_dropout_keeps_the_stated_share_and_the_mean():
    dropped = dropout(0.25, torch.Generator().manual_seed(0))(torch.ones(20_001, 8))
    assert (dropped == 0).float().mean(0).numpy() == pytest.approx([0.25] * 8, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_features_that_were_silent_in_training_cannot_swamp_the_rest():
    mostly_silent = torch.nn.functional.pad(torch.from_numpy(X), (0, 10))
    assert standardisation(mostly_silent)[1].max() < 100
