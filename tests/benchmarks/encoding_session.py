"""One program turns a slide's patches into features. Imports and loading weights are not timed.

Arguments: the program, the slide, the encoder, a JSON list of settings, and the patch count.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

PATCH_UM = 124.4
"""512 pixels of the giant slide."""
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NETWORKS = {
    "resnet50-trunc": ("resnet50.tv_in1k", {"features_only": True, "out_indices": (3,)}),
    "vit_small_patch16_224": ("vit_small_patch16_224", {"num_classes": 0}),
}


class Network(torch.nn.Module):
    def __init__(self, encoder):
        import timm

        super().__init__()
        name, options = NETWORKS[encoder]
        self.body = timm.create_model(name, pretrained=True, **options)

    def forward(self, pixels):
        output = self.body(pixels)
        return (output[0].mean((2, 3)) if isinstance(output, list) else output).float()


def preprocessing():
    from torchvision.transforms import v2

    normalise = v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    return v2.Compose([v2.ToImage(), v2.Resize(224), v2.ToDtype(torch.float32, True), normalise])


def middle(coords, count):
    """The patches nearest the centre, as a square, so that every program reads the same tissue."""
    return np.sort(np.abs(coords - coords.mean(0)).max(1).argsort(kind="stable")[:count])


def ours(path, encoder):
    from mil_viewer.analysis.extraction import Extraction
    from mil_viewer.analysis.plan import patches_to_read
    from mil_viewer.analysis.steering import Steering
    from mil_viewer.model.encoder import Encoder
    from mil_viewer.model.encoder_sources import resolve_recipe
    from mil_viewer.slide.slide import Slide

    network = Encoder(resolve_recipe(encoder).encoder, None, torch.device(DEVICE))
    with Slide(path) as slide:
        patches = patches_to_read(slide, PATCH_UM, 224)[0]

    def run(count):
        with tempfile.TemporaryDirectory() as home, Slide(path) as slide:
            os.environ["MIL_VIEWER_HOME"] = home
            chosen = patches[middle(patches.coords, count)]
            return len(Extraction(slide, chosen, network).run(Steering()).features)

    return run


def lazyslide(path, encoder):
    import lazyslide as zs
    from wsidata import open_wsi

    network, wsi = Network(encoder).eval(), open_wsi(str(path), store=None)
    zs.pp.tile_tissues(wsi, round(PATCH_UM / wsi.properties.mpp), tissue_key=None)
    tiles = wsi.shapes["tiles"]

    def run(count, channels_last=False, **settings):
        wsi.shapes["tiles"] = tiles.iloc[middle(tiles.bounds.to_numpy()[:, :2], count)]
        network.to(memory_format=torch.channels_last if channels_last else torch.contiguous_format)
        half = torch.float16 if DEVICE == "cuda" else torch.bfloat16
        settings |= {"autocast_dtype": half} if settings.get("amp") else {}
        options = {"transform": preprocessing(), "pbar": False, "return_features": True}
        return len(zs.tl.feature_extraction(wsi, network, device=DEVICE, **options, **settings))

    return run


class Regions(torch.utils.data.Dataset):
    def __init__(self, slide, coords, size):
        self.slide, self.coords, self.size, self.prepare = slide, coords, size, preprocessing()

    def __len__(self):
        return len(self.coords)

    def __getitem__(self, index):
        region = self.slide.read_region(self.coords[index].tolist(), 0, (self.size,) * 2)
        return self.prepare(region.convert("RGB"))


def loader_loop(path, encoder):
    """As CLAM works: a DataLoader of OpenSlide regions, by default in float32."""
    import openslide

    network, slide = Network(encoder).eval().to(DEVICE), openslide.OpenSlide(path)
    size = round(PATCH_UM / float(slide.properties["openslide.mpp-x"]))
    coords = np.indices(np.array(slide.dimensions) // size).reshape(2, -1).T * size

    @torch.inference_mode()
    def run(count, amp=False, **settings):
        regions = Regions(slide, coords[middle(coords, count)], size)
        batches = torch.utils.data.DataLoader(regions, pin_memory=DEVICE == "cuda", **settings)
        with torch.autocast(DEVICE, enabled=amp):
            return sum(len(network(batch.to(DEVICE, non_blocking=True)).cpu()) for batch in batches)

    return run


if __name__ == "__main__":
    program, slide_path, encoder_name, choices, patch_count = sys.argv[1:]
    encode, speeds = globals()[program](Path(slide_path), encoder_name), []
    for choice in json.loads(choices):
        encode(max(int(patch_count) // 8, 16), **choice)
        started = time.perf_counter()
        speeds.append(encode(int(patch_count), **choice) / (time.perf_counter() - started))
    print(json.dumps(speeds))
