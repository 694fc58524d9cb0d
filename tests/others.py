"""Other tools' networks and files, written from their formats' descriptions."""

import json
import warnings

import h5py
import numpy as np
import torch
from torch import nn


def linear(weights, name, inputs):
    return nn.functional.linear(inputs, weights[f"{name}.weight"], weights[f"{name}.bias"])


def layers(shapes, seed=0):
    generator, weights = torch.Generator().manual_seed(seed), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = 2 * torch.randn(shape, generator=generator) / shape[-1] ** 0.5
        weights[f"{name}.bias"] = torch.randn(shape[0], generator=generator) / 4
    return weights


def clam(width=16, classes=3, multi=False, gated=True, dropout=True, early=False):
    """Return a state dict, and a function from features to its logits and attention logits."""
    root = "attention_net.module" if early else "attention_net"
    net, branches = f"{root}.{3 if dropout else 2}", classes if multi else 1
    gates = [f"{net}.attention_a.0", f"{net}.attention_b.0"] if gated else [f"{net}.module.0"]
    last = f"{net}.attention_c" if gated else f"{net}.module.{3 if dropout else 2}"
    heads = {f"classifiers.{c}": (1, 32) for c in range(classes)}
    weights = layers(
        {f"{root}.0": (32, width), **dict.fromkeys(gates, (12, 32)), last: (branches, 12)}
        | (heads if multi else {"classifiers": (classes, 32)})
        | {f"instance_classifiers.{c}": (2, 32) for c in range(classes)}
    )

    def forward(features):
        hidden = linear(weights, f"{root}.0", torch.as_tensor(features)).relu()
        content = linear(weights, gates[0], hidden).tanh()
        content = content * linear(weights, gates[1], hidden).sigmoid() if gated else content
        attention = linear(weights, last, content)
        bags = attention.softmax(0).T @ hidden
        if not multi:
            return linear(weights, "classifiers", bags[0]), attention
        return torch.cat(
            [linear(weights, h, b) for h, b in zip(heads, bags, strict=True)]
        ), attention

    return weights | ({"instance_loss_fn.labels": torch.arange(2)} if early else {}), forward


def dsmil(width=16, outputs=1, deep=True, value=False):
    queries = {"b_classifier.q.0": (8, width), "b_classifier.q.2": (8, 8)}
    return layers(
        {"i_classifier.fc.0": (outputs, width), "b_classifier.fcc": (outputs, outputs, width)}
        | (queries if deep else {"b_classifier.q": (8, width)})
        | ({"b_classifier.v.1": (width, width)} if value else {})
    )


def dsmil_logits(weights, features):
    features = torch.as_tensor(features)
    if "b_classifier.q.weight" in weights:
        queries = linear(weights, "b_classifier.q", features)
    else:
        queries = linear(weights, "b_classifier.q.0", features).relu()
        queries = linear(weights, "b_classifier.q.2", queries).tanh()
    has_value = "b_classifier.v.1.weight" in weights
    values = linear(weights, "b_classifier.v.1", features).relu() if has_value else features
    critical = queries[linear(weights, "i_classifier.fc.0", features).argmax(0)]
    bags = (queries @ critical.T / queries.shape[1] ** 0.5).softmax(0).T @ values
    head = (weights[f"b_classifier.fcc.{part}"] for part in ("weight", "bias"))
    return nn.functional.conv1d(bags[None], *head).flatten().numpy()


class SpinPathNetwork(nn.Module):
    def __init__(self, width, squared):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(width, 24), nn.ReLU(), nn.Dropout(0.25))
        self.attention_weights = nn.Sequential(nn.Linear(24, 8), nn.Tanh(), nn.Linear(8, 1))
        self.head, self.squared = nn.Linear(24, 2), squared

    def forward(self, features):
        hidden = self.encoder(features)
        attention = self.attention_weights(hidden)
        bag = attention.softmax(0).T @ hidden
        return self.head(bag * bag if self.squared else bag), attention


def save_program(module, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        torch.jit.script(module).save(path)


def spinpath(folder, extractor="ctranspath", width=768, squared=False):
    """Like the published ones, it is saved with dropout on."""
    torch.manual_seed(0)
    network = SpinPathNetwork(width, squared)
    save_program(network, folder / "torchscript_model.pt")
    config = {"class_names": ["no-metastasis", "metastasis"], "feature_extractor": extractor}
    (folder / "config.json").write_text(
        json.dumps(config | {"patch_size_um": 128, "type": "abmil"})
    )
    return network.eval()


def write_h5(path, root=None, **datasets):
    """A dataset is an array, or an array with its attributes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs.update(root or {})
        for name, given in datasets.items():
            array, attributes = given if isinstance(given, tuple) else (given, {})
            file.create_dataset(name, data=array).attrs.update(attributes)
    return path


def trident(path, features, coords, encoder="uni_v1", size=(3072, 2048), **changes):
    geometry = {"patch_size": 256, "patch_size_level0": 256, "target_magnification": 20}
    geometry |= {"level0_width": size[0], "level0_height": size[1], "name": path.stem} | changes
    named = {} if features is None else {"features": (features, {"encoder": encoder})}
    return write_h5(path, coords=(coords, geometry), **named)


def stamp(path, features, coords_um, extractor="uni", **changes):
    root = {"unit": "um", "tile_size_um": 128.0, "tile_size_px": 224, "extractor": extractor}
    feats, coords = features.astype(np.float16), coords_um.astype(np.float32)
    return write_h5(path, root | changes, feats=feats, coords=coords)


def lattice(columns, rows, size=256, start=(768, 512)):
    """In CLAM's order, which is column by column."""
    return np.indices((columns, rows)).reshape(2, -1).T * size + start
