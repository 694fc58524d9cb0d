"""Rebuild the bundled `lymph-node` model from PatchCamelyon.

Usage: python packaging/models/lymph_node.py DATA_FOLDER
"""

import sys
from pathlib import Path

from from_patches import build_model, encode
from pcam import load_split
from sklearn.metrics import roc_auc_score
from stress import TRIALS, error_table, foreign_tissue_table

from mil_viewer.analysis.reading import read_features
from mil_viewer.catalog.card import AggregatorSpec, ModelCard
from mil_viewer.catalog.encoder_spec import EncoderSpec
from mil_viewer.catalog.library import BUNDLED_FOLDER

EPOCHS = 24
LOOK_ALIKE_SHARE = 0.006
"""New normal tissue has patches that pass for a lesion. Patches that the encoder has learnt have
none, so true lesion patches stand in for them; otherwise one patch would decide any slide."""
CARD = ModelCard(
    name="lymph-node",
    tissue="Breast-cancer metastasis in H&E lymph nodes",
    classes=("normal", "tumor"),
    negative_class="normal",
    patch_um=96 * 0.972,
    encoder=EncoderSpec(
        name="lymph-node",
        architecture="resnet18.tv_in1k",
        stages=(0, 1, 2, 3),
        input_px=96,
        embedded=True,
    ),
    aggregator=AggregatorSpec(feature_width=512, hidden_width=128, attention_width=64),
    # The first two stages carry colour; the later ones have learnt to ignore the stain.
    familiarity_width=128,
    licence="MIT; trained on PatchCamelyon (CC0) from torchvision's ResNet-18 (BSD-3-Clause)",
)


def main(data: Path) -> None:
    train, valid, test = (load_split(data / "pcam", split) for split in ("train", "valid", "test"))
    model = build_model(CARD, train, valid, EPOCHS, LOOK_ALIKE_SHARE)
    scores = read_features(model, encode(model.encoder, test[0]).numpy()).scores
    patch_auc = roc_auc_score(test[1], scores[:, 1] - scores[:, 0])
    notes = {
        "Small deposits": "A deposit that fills less than about 1.5% of the tissue does "
        "not decide the slide: it is raised as a finding to check. One of up to four patches "
        "(0.2 mm) is often missed.",
        "Not validated on whole slides": "Every figure here comes from mosaics of patches. A real "
        "slide holds fat, folds, histiocytes and other tissue that those mosaics lack.",
        "Trained on": f"{len(train[1]):,} PatchCamelyon patches (Veeling et al. 2018), cut from "
        "CAMELYON16 (Ehteshami Bejnordi et al. 2017) and labelled by its pathologists. The "
        "encoder learnt from patch labels; the aggregator from those and from bags of 16 to "
        f"20,000 patches. {len(valid[1]):,} validation patches set the calibration.",
        "Measured on": f"{len(test[1]):,} test patches, with a patch AUC of {patch_auc:.3f}. The "
        f"tables give wrong verdicts, and in brackets withheld ones, over {TRIALS} mosaics each. "
        "A deposit is counted in patches of 93 µm. Large mosaics repeat the same test patches, so "
        "their trials are not independent. PatchCamelyon labels only a patch's centre, which the "
        "shifted grid puts at a corner.",
    }
    tables = {
        "Errors with the grid on the patches": error_table(model, test, shifted=False),
        "Errors with the grid shifted half a patch": error_table(model, test, shifted=True),
        "On tissue it was not made for": foreign_tissue_table(model, data),
    }
    model.revised(notes=notes, tables=tables).save(BUNDLED_FOLDER / "lymph-node.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
