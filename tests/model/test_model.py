import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from mil_viewer import MilViewerError, analyze, load_model, open_slide
from mil_viewer.catalog.library import BUNDLED_FOLDER, CARD_KEY, find_model, read_card
from mil_viewer.model.backbone import build_backbone
from mil_viewer.model.device import available_devices
from mil_viewer.slide.grid import read_patches
from mil_viewer.slide.patches import Patches


def test_the_bundled_models_fit_in_ten_megabytes():
    sizes = {path.stem: path.stat().st_size for path in BUNDLED_FOLDER.glob("*.safetensors")}
    assert set(sizes) == {"demo", "lymph-node"} and sum(sizes.values()) <= 10_000_000


def test_a_saved_model_loads_as_the_same_model(demo_model, tmp_path):
    demo_model.save(tmp_path / "copy.safetensors")
    assert load_model(tmp_path / "copy.safetensors").card == read_card(find_model("demo"))


def test_the_fast_encoder_computes_what_the_plain_network_does(node):
    model = load_model("demo", device="cpu", precision="float32")
    spec = model.card.encoder
    with open_slide(node) as slide:
        pixels = read_patches(slide, Patches(np.array([[1024, 1024], [1152, 896]]), 128), 64)
    plain = build_backbone(spec).eval()
    plain.load_state_dict(model.encoder_weights)
    normalised = torch.tensor((pixels / 255 - spec.mean) / spec.std).permute(0, 3, 1, 2).float()
    assert model.encoder(pixels) == pytest.approx(plain(normalised).detach().numpy(), abs=1e-3)


@pytest.mark.parametrize("device", sorted({"cpu", available_devices()[0]}))
def test_the_default_precision_stays_near_float32_on_every_device(node, device):
    fast = analyze(node, load_model("demo", device=device))
    exact = analyze(node, load_model("demo", device="cpu", precision="float32"))
    assert fast.probabilities == pytest.approx(exact.probabilities, abs=0.01)


def test_loading_leaves_the_callers_random_numbers_alone():
    before = torch.get_rng_state()
    load_model("demo")
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:5000], "cut short"),
        (lambda content: b"", "not a MIL Viewer model"),
        (lambda content: content[:-9] + b"\x11" * 9, "checksum"),
    ],
)
def test_damaged_models_are_refused(tmp_path, damage, message):
    path = tmp_path / "bad.safetensors"
    path.write_bytes(damage(find_model("demo").read_bytes()))
    with pytest.raises(MilViewerError, match=f"bad.safetensors.*{message}"):
        load_model(path)


def test_a_model_from_a_newer_release_says_so(tmp_path):
    path = tmp_path / "new.safetensors"
    save_file(load_file(find_model("demo")), path, {CARD_KEY: json.dumps({"format_version": 99})})
    with pytest.raises(MilViewerError, match="newer MIL Viewer"):
        load_model(path)


def test_unknown_names_list_the_choices():
    with pytest.raises(MilViewerError, match="demo, lymph-node"):
        load_model("lung")
    with pytest.raises(MilViewerError, match=r"tpu.*cpu"):
        load_model("demo", device="tpu")
