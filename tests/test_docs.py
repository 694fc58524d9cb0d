"""The manual's commands and Python run as they are written, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import others
import pytest
import torch
from driver import wait_until
from samples import read_csv

from mil_viewer.catalog.methods import ADAPTATIONS, METHODS, RECIPES
from mil_viewer.catalog.published import MODELS
from mil_viewer.demo.cohort import write_cohort
from mil_viewer.training import objectives

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
EXAMPLES = {
    f"{page.stem}-{number}": code
    for page, text in sorted(PAGES.items())
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", text, re.S))
    if "import mil_viewer" in code
}
COMMANDS = {
    page.stem: lines
    for page, text in sorted(PAGES.items())
    if (lines := re.findall(r"^    mil-viewer (.*)", text.replace("\\\n", ""), re.M))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs_and_prints_its_result(name, node, tmp_path, monkeypatch, capsys):
    (tmp_path / "node.svs").hardlink_to(node)
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {})
    assert re.search(r"\[[\d.e+ -]+\]", capsys.readouterr().out)


def test_every_link_leads_to_a_file_and_a_heading():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.M)
            anchors = {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
            assert not anchor or anchor in anchors, f"{page.name}: {target}#{anchor}"


def test_every_method_and_recipe_is_described():
    text = PAGES[ROOT / "docs" / "methods.md"]
    assert not [name for name in (*METHODS, *RECIPES, *ADAPTATIONS) if f"`{name}`" not in text]


def run_window(arguments, home):
    """Wait until it has analysed a slide, and then ask it to quit."""
    with subprocess.Popen([sys.executable, "-m", "mil_viewer", *arguments]) as window:
        wait_until(lambda: window.poll() is not None or any(home.glob("cache/results/*.json")))
        window.terminate()
        return window.wait()


def lay_out_a_labs_files(cli, cohort, folder):
    """A checkpoint with random weights, and labels that it gets right."""
    (folder / "slides").mkdir()
    for slide in sorted((cohort / "slides").iterdir())[:4]:
        shutil.copy(slide, folder / "slides")
    torch.save(others.clam(1024, 2)[0], "s_0_checkpoint.pt")
    facts = "--classes=LUAD,LSCC", "--encoder=resnet50-trunc", "--patch-um=128"
    cli("models", "import", "s_0_checkpoint.pt", "--out=first", *facts)
    cli("predict", "slides", "--model=first", "--out=first-look")
    rows = sorted(
        read_csv(folder / "first-look/predictions.csv"),
        key=lambda row: float(row["probability_LSCC"]),
    )
    lines = (f"{row['slide_id']},{('LUAD', 'LSCC')[n // 2]}" for n, row in enumerate(rows))
    (folder / "labels.csv").write_text("\n".join(["slide_id,label", *lines]))


@pytest.mark.parametrize("page", COMMANDS)
def test_a_pages_commands_succeed_in_order(
    page, cli, synthetic_cohort, home, tmp_path, monkeypatch, request, qapp
):
    monkeypatch.chdir(tmp_path)
    # A smaller cohort, and shorter epochs.
    monkeypatch.setattr(write_cohort, "__defaults__", (15, lambda _: None))
    monkeypatch.setattr(objectives, "LEAST_STEPS", 1)
    if page == "your-models":
        request.getfixturevalue("resnet")
        lay_out_a_labs_files(cli, synthetic_cohort, tmp_path)
    elif page != "training":
        shutil.copytree(synthetic_cohort, "try")
    for line in COMMANDS[page]:
        arguments = shlex.split(line)
        if "--trust-code" in arguments:
            served = request.getfixturevalue("hub").folder
            others.spinpath(served / MODELS[arguments[2]].repository)
        if Path(arguments[0]).exists():
            assert run_window(arguments, home) == 0, line
        else:
            status, _, said = cli(*arguments)
            assert status == 0, f"{line}\n{said}"
