from collections import Counter
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "stored" / "1"


@pytest.fixture
def tally(record_property):
    """Count what a test tried. It is reported as survived only if the test passes."""
    return lambda what, number=1: record_property("tried", (what, number))


@pytest.fixture
def stored():
    return STORED


def pytest_terminal_summary(terminalreporter):
    tried, survived = Counter(), Counter()
    for fate in ("passed", "failed"):
        for report in terminalreporter.stats.get(fate, ()):
            for what, number in (value for key, value in report.user_properties if key == "tried"):
                tried[what] += number
                survived[what] += number * (fate == "passed")
    if tried:
        terminalreporter.write_line("\n| What | Tried | Survived |\n|---|---|---|")
        for what in sorted(tried):
            terminalreporter.write_line(f"| {what} | {tried[what]:,} | {survived[what]:,} |")
