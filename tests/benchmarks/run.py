"""Print the figures in docs/performance.md: python tests/benchmarks/run.py [NAME...]"""

import importlib
import sys

from inputs import empty_caches

BENCHMARKS = ("shapley", "throughput", "window", "accuracy")

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"\n## {name}\n\n| Measure | Figure |\n|---|---|")
        with empty_caches():
            for measure, figure in importlib.import_module(f"measure_{name}").measure():
                print(f"| {measure} | {figure} |", flush=True)
