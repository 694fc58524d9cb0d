"""Each is loaded as its publisher says, on its own architecture made narrow and shallow."""

import json
from dataclasses import replace

import numpy as np
import others
import pytest
import timm
import torch
import transformers
from safetensors.torch import save_file
from samples import texture
from torchvision.transforms import v2

import mil_viewer
from mil_viewer import MilViewerError
from mil_viewer.catalog.published import ENCODERS, short_name
from mil_viewer.model.encoder import Encoder
from mil_viewer.model.encoder_sources import resolve_recipe

SMALL = {"depth": 1, "embed_dim": 24, "num_heads": 2}
IMAGENET, HALF = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), ((0.5,) * 3,) * 2
OPTIMUS = (0.707223, 0.578729, 0.703617), (0.211883, 0.230117, 0.177517)
LUNIT = (0.70322989, 0.53606487, 0.66096631), (0.21716536, 0.26081574, 0.20723464)
SWIGLU = {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
SCALED = {"init_values": 1e-5}
VIRCHOW = SCALED | {"reg_tokens": 4, "mlp_ratio": 5.3375, "global_pool": ""}
UNI2 = SCALED | SWIGLU | {"mlp_ratio": 2.66667 * 2, "no_embed_class": True, "reg_tokens": 8}
GIGAPATH = "vit_giant_patch14_dinov2", {"patch_size": 16, "mlp_ratio": 5.33334}, {}, IMAGENET
# The architecture, the repository's arguments, the publisher's further ones, and the statistics.
AS_PUBLISHED = {
    "uni": ("vit_large_patch16_224", {}, SCALED, IMAGENET),
    "uni2": ("vit_giant_patch14_224", {}, UNI2, IMAGENET),
    "virchow2": ("vit_huge_patch14_224", VIRCHOW, SWIGLU, IMAGENET),
    "virchow2-cls": ("vit_huge_patch14_224", VIRCHOW, SWIGLU, IMAGENET),
    "h-optimus-0": ("vit_giant_patch14_reg4_dinov2", {"mlp_ratio": 4}, SCALED, OPTIMUS),
    "h-optimus-1": ("vit_giant_patch14_reg4_dinov2", {"mlp_ratio": 4}, SCALED, OPTIMUS),
    "prov-gigapath": GIGAPATH,
    "prov-gigapath-crop": GIGAPATH,
    "kaiko-vits16": ("vit_small_patch16_224", {}, {}, HALF),
    "kaiko-vits8": ("vit_small_patch8_224", {}, {}, HALF),
    "kaiko-vitb16": ("vit_base_patch16_224", {}, {}, HALF),
    "kaiko-vitb8": ("vit_base_patch8_224", {}, {}, HALF),
    "kaiko-vitl14": ("vit_large_patch14_reg4_dinov2", {}, {}, HALF),
    "lunit-vits16": ("vit_small_patch16_224", {}, {}, LUNIT),
    "lunit-vits8": ("vit_small_patch8_224", {}, {}, LUNIT),
}


def publish(folder, name):
    architecture, listed, further, _ = AS_PUBLISHED[name]
    torch.manual_seed(0)
    arguments = SMALL | listed | {"img_size": 224, "num_classes": 0}
    network = timm.create_model(architecture, **arguments | further).eval()
    for key, value in network.named_parameters():
        if key.endswith("gamma"):
            value.data.fill_(1)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), folder / "model.safetensors")
    usual = {"input_size": [3, 518, 518], "fixed_input_size": True, "mean": [0] * 3, "std": [1] * 3}
    config = {"architecture": architecture, "num_classes": 0, "model_args": arguments}
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": usual}))
    return network


def features(name, pixels):
    return Encoder(resolve_recipe(name).encoder, None, torch.device("cpu"), "float32")(pixels[None])


def prepared(pixels, statistics, *steps):
    as_float = v2.ToDtype(torch.float32, scale=True)
    return v2.Compose([v2.ToImage(), *steps, as_float, v2.Normalize(*statistics)])(pixels)[None]


@pytest.mark.parametrize("name", AS_PUBLISHED)
def test_a_foundation_encoder_computes_what_its_publishers_recipe_does(hub, monkeypatch, name):
    if name == "uni2":  # Its size is among the publisher's arguments.
        spec = ENCODERS[name].spec | {"arguments": ENCODERS[name].spec["arguments"] | SMALL}
        monkeypatch.setitem(ENCODERS, name, replace(ENCODERS[name], spec=spec))
    network, pixels = publish(hub.folder / ENCODERS[name].repository, name), texture(300, 300)
    is_bicubic = name.startswith(("virchow", "prov", "lunit"))
    method = v2.InterpolationMode.BICUBIC if is_bicubic else v2.InterpolationMode.BILINEAR
    steps = v2.Resize(256 if name.endswith("crop") else 224, method), v2.CenterCrop(224)
    expected = network(prepared(pixels, AS_PUBLISHED[name][3], *steps)).detach()
    if name.startswith("virchow2"):
        joined = torch.cat([expected[:, 0], expected[:, 5:].mean(1)], dim=1)
        expected = expected[:, 0] if name.endswith("cls") else joined
    assert features(name, pixels) == pytest.approx(expected.numpy(), abs=1e-3)


@pytest.mark.parametrize(("name", "kind"), [("phikon", "ViT"), ("phikon-v2", "Dinov2")])
def test_phikon_gives_its_class_token_from_files_that_were_put_in_place(home, hub, name, kind):
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = getattr(transformers, f"{kind}Config")(**sizes)
    network, folder = transformers.AutoModel.from_config(config).eval(), home / "encoders" / name
    network.save_pretrained(folder)
    statistics = dict(zip(("image_mean", "image_std"), IMAGENET, strict=True))
    (folder / "preprocessor_config.json").write_text(json.dumps(statistics | {"size": 224}))
    pixels = texture(224, 224)
    expected = network(prepared(pixels, IMAGENET)).last_hidden_state[:, 0].detach().numpy()
    assert features(name, pixels) == pytest.approx(expected, abs=1e-4) and not hub.asked
    assert resolve_recipe(name).patch_um == 112


def test_a_gated_or_unreachable_encoder_says_what_to_do(hub):
    (hub.folder / "MahmoodLab/UNI").mkdir(parents=True)
    (hub.folder / "MahmoodLab/UNI/GATED").touch()
    with pytest.raises(MilViewerError, match=r"gated: ask for access.*hf auth login.*encoders.uni"):
        resolve_recipe("uni")
    with pytest.raises(MilViewerError, match=r"connection.*put its files in .*phikon"):
        resolve_recipe("phikon")


def test_nothing_is_downloaded_until_asked_for_and_nothing_twice(
    cli, hub, imported, node, monkeypatch
):
    name = "kaiko-vits16"
    monkeypatch.setitem(ENCODERS, name, replace(ENCODERS[name], width=24))
    publish(hub.folder / ENCODERS[name].repository, name)
    model = imported(others.clam(24)[0], "--classes", "a,b,c", "--encoder", name, "--patch-um", 128)
    with pytest.raises(MilViewerError, match="has not been downloaded"):
        mil_viewer.analyze(node, model)
    assert not hub.asked
    status, events, _ = cli("models", "download", model, "--events")
    assert status == 0 and json.loads(events.splitlines()[-1]) == {"event": "share", "share": 1}
    hub.asked.clear()
    assert np.isfinite(mil_viewer.analyze(node, model).shapley).all() and not hub.asked


@pytest.mark.parametrize(
    ("tool", "theirs", "ours"),
    [
        ("TRIDENT", "uni_v1", "uni"),
        ("TRIDENT", "uni_v2", "uni2"),
        ("TRIDENT", "resnet50", "resnet50-trunc"),
        ("TRIDENT", "hoptimus0", "h-optimus-0"),
        ("TRIDENT", "phikon_v2", "phikon-v2"),
        ("TRIDENT", "gigapath", "prov-gigapath-crop"),
        ("TRIDENT", "conch_v15", "conch_v15"),
        ("STAMP", "virchow2", "virchow2-cls"),
        ("", "resnet50_trunc", "resnet50-trunc"),
        ("", "resnet50", "resnet50"),
        ("", "hf-hub:MahmoodLab/UNI2-h", "uni2"),
    ],
)
def test_other_tools_names_map_to_ours(tool, theirs, ours):
    assert short_name(theirs, tool) == ours
