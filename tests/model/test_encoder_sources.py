import json
import shutil

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file
from samples import texture

import mil_viewer
from mil_viewer import MilViewerError
from mil_viewer.model.encoder import Encoder
from mil_viewer.model.encoder_sources import resolve_recipe

CPU = torch.device("cpu")
MEAN, STD = (0.7, 0.5, 0.6), (0.2, 0.3, 0.1)


def normalised(pixels):
    return torch.tensor((pixels / 255 - MEAN) / STD).permute(2, 0, 1)[None].float()


def features(name, pixels, patch_px=None):
    spec = resolve_recipe(str(name), None, patch_px).encoder
    return Encoder(spec, None, CPU, "float32")(pixels[None])


@pytest.fixture
def timm_folder(tmp_path):
    torch.manual_seed(0)
    arguments = {"depth": 1, "embed_dim": 24, "num_heads": 2}
    network = timm.create_model("vit_tiny_patch16_224", img_size=64, num_classes=0, **arguments)
    folder = tmp_path / "my encoder"
    folder.mkdir()
    save_file(network.state_dict(), folder / "model.safetensors")
    published = {"input_size": [3, 64, 64], "fixed_input_size": True, "mean": MEAN, "std": STD}
    config = {"architecture": "vit_tiny_patch16_224", "num_classes": 0, "model_args": arguments}
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": published}))
    return folder, network.eval()


def test_a_timm_folder_is_run_uncropped_with_its_own_statistics(timm_folder):
    folder, network = timm_folder
    pixels = texture(128, 128)
    whole = np.asarray(Image.fromarray(pixels).resize((64, 64), Image.Resampling.BILINEAR))
    expected = network(normalised(whole)).detach().numpy()
    assert features(folder, pixels) == pytest.approx(expected, abs=0.02)
    assert features(folder, pixels, patch_px=96).shape == (1, 24)


def test_a_transformers_folder_gives_its_class_token(tmp_path):
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 64}
    network = transformers.ViTModel(transformers.ViTConfig(**sizes), add_pooling_layer=False).eval()
    network.save_pretrained(tmp_path)
    with pytest.raises(MilViewerError, match=r"no preprocessor_config\.json"):
        resolve_recipe(str(tmp_path))
    published = {"size": {"height": 64, "width": 64}, "image_mean": MEAN, "image_std": STD}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(published))
    pixels = texture(64, 64)
    expected = network(normalised(pixels)).last_hidden_state[:, 0].detach().numpy()
    assert features(tmp_path, pixels) == pytest.approx(expected, abs=1e-4)


def test_changed_weights_are_noticed(timm_folder):
    folder, network = timm_folder
    spec = resolve_recipe(str(folder)).encoder
    save_file({k: v + 1 for k, v in network.state_dict().items()}, folder / "model.safetensors")
    with pytest.raises(MilViewerError, match="are not those"):
        Encoder(spec, None, CPU)


def test_a_model_trained_on_a_local_encoder_carries_it(
    timm_folder, synthetic_cohort, node, tmp_path
):
    folder, out = timm_folder[0], tmp_path / "m.safetensors"
    options = {"slides": synthetic_cohort / "slides", "method": "abmil", "max_epochs": 1}
    mil_viewer.train(synthetic_cohort / "labels.csv", out=out, encoder=str(folder), **options)
    shutil.rmtree(folder)
    assert str(tmp_path).encode() not in out.read_bytes()
    assert mil_viewer.analyze(node, out).patches.size == 256


@pytest.mark.parametrize("name", ["no_such_network", "resnet18.no_such_tag", "./absent"])
def test_unknown_encoders_are_refused(name):
    with pytest.raises(MilViewerError, match=name.removeprefix("./")):
        resolve_recipe(name)


def test_resnet50_trunc_is_torchvisions_network_up_to_layer_three():
    try:
        spec = resolve_recipe("resnet50-trunc", None, 96).encoder
    except MilViewerError as error:
        pytest.skip(str(error))
    network, pixels = timm.create_model("resnet50.tv_in1k", pretrained=True).eval(), texture(96, 96)
    inputs = torch.tensor((pixels / 255 - spec.mean) / spec.std).permute(2, 0, 1)[None].float()
    expected = torch.nn.Sequential(*list(network.children())[:7])(inputs).mean((2, 3))
    assert features("resnet50-trunc", pixels, 96) == pytest.approx(
        expected.detach().numpy(), abs=1e-3
    )
