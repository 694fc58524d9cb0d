"""Run a built bundle through its main jobs, with nothing on its path."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SLIDE = "cohort/slides/synthetic_001.tiff"
JOBS = {
    "demo --snapshot demo.png --cohort cohort": "demo.png",
    f"predict {SLIDE} --model demo --out predicted": "predicted/predictions.csv",
    "train cohort/labels.csv --slides cohort/slides --encoder demo --method abmil "
    "--out my.safetensors": "my.evaluation/roc.png",
    f"report {SLIDE} --model my.safetensors --out report.pdf": "report.pdf",
    "doctor": "home/logs/mil-viewer.log",
}


def check_bundle(program: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        kept = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
        environment = kept | {"PATH": "", "MIL_VIEWER_HOME": str(Path(folder, "home"))}
        for job, made in JOBS.items():
            failed = subprocess.call([program, *job.split()], cwd=folder, env=environment)
            if failed or not Path(folder, made).exists():
                sys.exit(f"The bundle failed at: mil-viewer {job}")


if __name__ == "__main__":
    check_bundle(Path(sys.argv[1]).absolute())
