"""Get one slide's result: from the cache, without torch, if it is there."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from mil_viewer.cli.messages import progress_bar

if TYPE_CHECKING:
    from mil_viewer.explain.result import Result
    from mil_viewer.slide.slide import Slide


def result_for(
    slide: "Slide",
    model: str | None,
    features: Path | None,
    device: str | None,
    precision: Literal["auto", "float32"],
) -> "Result":
    from mil_viewer.analysis.plan import plan_analysis
    from mil_viewer.catalog.library import find_model, read_card
    from mil_viewer.cohort.feature_folder import file_for_slide

    card = read_card(find_model(model))
    plan = plan_analysis(slide, card, precision, features=file_for_slide(features, slide.path))
    if cached := plan.results.load():
        return cached
    from mil_viewer.analysis.pipeline import carry_out
    from mil_viewer.analysis.steering import Steering
    from mil_viewer.model.model import load_model

    loaded = load_model(model, device=device, precision=precision)
    with progress_bar(slide.path.name) as show:
        return carry_out(plan, loaded, Steering(), lambda result: show(result.share_analysed))
