"""Run a built bundle through its main jobs, with nothing on its path."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from transformers import ViTConfig, ViTModel

SLIDE = "cohort/slides/synthetic_001.tiff"
JOBS = {
    "demo --snapshot demo.png --cohort cohort": "demo.png",
    f"predict {SLIDE} --model demo --out predicted": "predicted/predictions.csv",
    "train cohort/labels.csv --slides cohort/slides --encoder demo --method abmil "
    "--out my.safetensors": "my.evaluation/roc.png",
    f"report {SLIDE} --model my.safetensors --out report.pdf": "report.pdf",
    f"extract {SLIDE} --encoder tiny-vit --out features": "features/synthetic_001.h5",
    "doctor": "home/logs/mil-viewer.log",
}


def write_encoder(folder: Path) -> None:
    """transformers imports much by name, which only loading a network shows to be missing."""
    config = ViTConfig(hidden_size=24, num_hidden_layers=1, num_attention_heads=2, image_size=64)
    ViTModel(config).save_pretrained(folder)
    preparing = {"size": 64, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(preparing))


def check_bundle(program: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_encoder(Path(folder, "tiny-vit"))
        kept = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
        environment = kept | {"PATH": "", "MIL_VIEWER_HOME": str(Path(folder, "home"))}
        for job, made in JOBS.items():
            failed = subprocess.call([program, *job.split()], cwd=folder, env=environment)
            if failed or not Path(folder, made).exists():
                sys.exit(f"The bundle failed at: mil-viewer {job}")


if __name__ == "__main__":
    check_bundle(Path(sys.argv[1]).absolute())
