from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import timm
import torch
from samples import texture

from mil_viewer import analyze, load_model
from mil_viewer.model.fusion import folded, fused_for_cpu

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.mark.parametrize("name", ["test_resnet", "test_efficientnet", "test_convnext", "test_vit"])
@pytest.mark.parametrize("side", [64, 160])
def test_a_rewritten_network_computes_the_same_on_other_batches(name, side):
    torch.manual_seed(0)
    options = {"img_size": side} if "vit" in name else {}
    network = timm.create_model(name, num_classes=0, **options).eval()
    for parameter in network.parameters():
        parameter.data += torch.randn_like(parameter) / 20
    sample, other = (
        torch.randn(count, 3, side, side).contiguous(memory_format=torch.channels_last)
        for count in (4, 3)
    )
    with torch.inference_mode():
        expected = network(other)
    with torch.inference_mode():
        found = fused_for_cpu(folded(network), sample)(other)
    assert torch.allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_a_network_that_reaches_into_its_layers_is_left_as_it_is():
    class Tied(torch.nn.Sequential):
        def forward(self, pixels):
            return self[0](pixels) * self[0].weight.sum()

    network = Tied(torch.nn.Conv2d(3, 4, 3))
    assert fused_for_cpu(network, torch.randn(1, 3, 8, 8)) is network


@cuda
def test_many_threads_on_a_gpu_get_the_cpus_features():
    on_gpu = load_model("demo", device="cuda").encoder
    on_cpu = load_model("demo", device="cpu", precision="float32").encoder
    batches = [np.stack([texture(150, 150, 9 * n + k) for k in range(9)]) for n in range(24)]
    assert on_gpu.dtype == torch.float16
    with ThreadPoolExecutor(8) as pool:
        for batch, found in zip(batches, pool.map(on_gpu, batches), strict=True):
            expected = on_cpu(batch)
            assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@cuda
def test_a_gpu_with_little_memory_drops_no_patch():
    encoder = load_model("demo", device="cuda").encoder
    batch = np.stack([texture(64, 64)] * 4000)
    expected = encoder(batch[:1])
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 200e6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        assert encoder(batch) == pytest.approx(expected.repeat(4000, 0), rel=0.02, abs=0.02)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_the_lymph_node_model_stays_within_a_hundredth_of_float32_on_real_tissue(data):
    slide = data / "slides" / "CMU-1-Small-Region.svs"
    fast, exact = (analyze(slide, load_model(precision=each)) for each in ("auto", "float32"))
    assert fast.probabilities == pytest.approx(exact.probabilities, abs=0.01)
