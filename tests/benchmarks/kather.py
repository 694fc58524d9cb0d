"""Three-class mosaics of Kather's colorectal patches. Training and testing share no patch."""

import zipfile

import imagecodecs
import numpy as np
from samples import write_tiff

import mil_viewer
from mil_viewer.explain.agreement import binary_auc

CLASSES = ("lympho", "mucosa", "tumor")
BACKGROUND = ("stroma", "debris")
PATCH_PX, MPP, SIDE, EACH = 150, 0.495, 6, 5
RANGES = {"train": slice(0, 15), "valid": slice(15, 20), "test": slice(20, 30)}


def write_mosaic(path, patches, part, kinds, rng):
    """Return the tissue of each cell: some of each of `kinds`, among background."""
    tissues = [*np.repeat(kinds, EACH), *rng.choice(BACKGROUND, SIDE**2 - EACH * len(kinds))]
    tissues = rng.permutation(tissues)
    cells = [np.rot90(rng.choice(patches[each][RANGES[part]]), rng.integers(4)) for each in tissues]
    pixels = np.vstack([np.hstack(row) for row in np.split(np.array(cells), SIDE)])
    write_tiff(path, pixels, MPP, compression=None)
    return tissues.reshape(SIDE, SIDE)


def separations(data, folder, **settings):
    """Train on slides of one class each. Then, on slides that hold all three, return for each
    class how well its Shapley values, and attention, tell its tissue from the other two's."""
    with zipfile.ZipFile(data / "kather" / "textures.zip") as files:
        names = sorted(files.namelist())
        patches = {
            kind: np.array(
                [imagecodecs.jpeg8_decode(files.read(n)) for n in names if n.startswith(kind)]
            )
            for kind in (*CLASSES, *BACKGROUND)
        }
    rng, rows = np.random.default_rng(0), ["slide,label,split"]
    (folder / "slides").mkdir()
    for index, part in enumerate(["train"] * 30 + ["valid"] * 9):
        write_mosaic(folder / "slides" / f"{index}.tif", patches, part, [CLASSES[index % 3]], rng)
        rows.append(f"{index},{CLASSES[index % 3]},{part}")
    (folder / "labels.csv").write_text("\n".join(rows))
    options = {"slides": folder / "slides", "patch_um": PATCH_PX * MPP, "patch_px": PATCH_PX}
    model = mil_viewer.train(
        folder / "labels.csv", out=folder / "m.safetensors", **options, **settings
    )
    aucs = []
    for index in range(10):
        layout = write_mosaic(folder / f"mixed{index}.tif", patches, "test", CLASSES, rng)
        result = mil_viewer.analyze(folder / f"mixed{index}.tif", model)
        tissues = layout[*(result.patches.coords // PATCH_PX).T[::-1]]
        rivals = np.isin(tissues, CLASSES)
        aucs.append(
            [
                [
                    binary_auc(tissues[rivals] == kind, v[rivals])
                    for v in (shapley, result.attention)
                ]
                for kind, shapley in zip(model.card.classes, result.shapley.T, strict=True)
            ]
        )
    return dict(zip(model.card.classes, np.mean(aucs, axis=0).tolist(), strict=True))
