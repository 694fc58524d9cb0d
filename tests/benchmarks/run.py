"""Print the figures that the docs give: python tests/benchmarks/run.py [NAME...]"""

import importlib
import sys
from pathlib import Path

from inputs import empty_caches

sys.path.append(str(Path(__file__).parents[1]))
BENCHMARKS = (
    "shapley",
    "encoding",
    "throughput",
    "jumps",
    "window",
    "scaling",
    "accuracy",
    "training",
    "classes",
    "bundled",
    "ablations",
    "methods",
    "musk",
    "torchmil",
)


def print_row(cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        if name not in BENCHMARKS:
            sys.exit(f"Choose from {', '.join(BENCHMARKS)}.")
        benchmark = importlib.import_module(f"measure_{name}")
        columns = getattr(benchmark, "COLUMNS", ("Measure", "Figure"))
        print(f"\n## {name}\n")
        print_row(columns)
        print_row(["---"] * len(columns))
        with empty_caches():
            for cells in benchmark.measure():
                print_row(cells)
