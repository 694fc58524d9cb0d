"""A slide's PDF report."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QImage, QTextDocument

from mil_viewer.explain.heatmap import HeatmapStyle
from mil_viewer.explain.layers import (
    Layer,
    format_probability,
    format_value,
    layer_title,
    shapley_name,
)
from mil_viewer.explain.ranking import top_patches
from mil_viewer.explain.result import Result
from mil_viewer.explain.reviewed import STATE_WORDS, ReviewedFindings
from mil_viewer.review.measures import describe_size
from mil_viewer.review.saved import Review
from mil_viewer.slide.regions import box_of
from mil_viewer.slide.slide import Slide
from mil_viewer.store.atomic import write_bytes
from mil_viewer.ui.canvas.camera import Camera
from mil_viewer.ui.canvas.images import patch_picture
from mil_viewer.ui.canvas.overlay import Overlay, finding_layer, heatmap_for
from mil_viewer.ui.canvas.shape_layer import ShapeLayer
from mil_viewer.ui.export.pdf import paginated, paragraph, table
from mil_viewer.ui.export.snapshot import Snapshot
from mil_viewer.ui.theme import text_font
from mil_viewer.wording import count

WIDTH, OVERVIEW_HEIGHT = 670, 400
FINDINGS, PATCHES, ANNOTATIONS, CARD_NOTES = 10, 6, 30, 3
STYLE = """
h1 { font-size: 22px; margin: 0; } h2 { font-size: 14px; margin: 16px 0 4px 0; }
p { margin: 3px 0; } th { color: #5d6675; text-align: left; font-weight: normal; }
td, th { padding: 2px 8px 2px 0; } .big { font-size: 17px; } .faint { color: #5d6675; }
"""


@dataclass(frozen=True)
class Report:
    slide: Slide
    title: str
    result: Result
    review: Review

    def write(self, path: Path) -> None:
        document = QTextDocument()
        document.setDefaultFont(text_font(12))
        document.setDefaultStyleSheet(STYLE)
        document.setDocumentMargin(0)
        document.setHtml("".join(self._sections(document)))
        write_bytes(path, paginated(document, self.title))

    def _sections(self, document: QTextDocument) -> Iterator[str]:
        def picture(image: QImage, width: int) -> str:
            name = f"picture{image.cacheKey()}"
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
            height = width * image.height() // image.width()
            return f'<img src="{name}" width="{width}" height="{height}">'

        result, verdict = self.result, self.result.verdict
        reviewed = ReviewedFindings(result, self.review.notes.findings, self.slide.mpp)
        places = sorted({*range(min(len(reviewed.findings), FINDINGS)), *reviewed.states})
        index = result.class_of_interest
        top = top_patches(result, Layer.SHAPLEY, index, PATCHES).tolist()
        yield f"<h1>{html.escape(self.title)}</h1>"
        yield paragraph(f"Report made {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}", "faint")
        yield "<h2>Model's prediction</h2>" + paragraph(verdict.headline, "big")
        chances = zip(result.card.classes, result.probabilities.tolist(), strict=True)
        yield paragraph(", ".join(f"{name} {format_probability(p)}" for name, p in chances))
        yield from map(paragraph, filter(None, self._confidence()))
        yield "<h2>Readers' verdicts and notes</h2>"
        yield from self._verdicts()
        yield from map(
            paragraph, filter(None, [reviewed.measured_category(self.review.shapes.values())])
        )
        yield "<h2>Overview, with the findings numbered</h2>"
        yield picture(self._overview(reviewed, places), WIDTH)
        yield f"<h2>Findings ({len(places):,} of {len(reviewed.findings):,})</h2>"
        yield self._findings(reviewed, places)
        if top:
            title = html.escape(layer_title(result, Layer.SHAPLEY, index))
            yield f"<h2>Top patches: {title}</h2><table><tr>"
            for patch in top:
                image = picture(patch_picture(self.slide, result.patches.rect(patch), 320), 102)
                value = format_value(Layer.SHAPLEY, result.shapley[patch, index])
                yield f"<td>{image}<br>{value}</td>"
            yield "</tr></table>"
        if shapes := list(self.review.shapes.values()):
            yield f"<h2>Annotations ({min(len(shapes), ANNOTATIONS)} of {len(shapes):,})</h2>"
            rows = (
                (s.role or s.kind, s.class_name, s.name, describe_size(s, self.slide.mpp))
                for s in shapes[:ANNOTATIONS]
            )
            yield table(("Kind", "Class", "Name", "Size"), rows)
        yield "<h2>Model and settings</h2>" + table((), self._settings())

    def _confidence(self) -> list[str]:
        result, verdict = self.result, self.result.verdict
        checks = ""
        if result.card.calibration and result.spread is not None:
            checks = (
                f"Stability: within {max(result.spread, 0.01):.0%} over repeated passes. "
                f"Familiarity: {1 - result.unfamiliar_share:.0%} of patches."
            )
        confidence = verdict.confidence if verdict.prediction else ""
        return [confidence, verdict.reason, *verdict.caveats, checks]

    def _verdicts(self) -> Iterator[str]:
        notes = self.review.notes
        for reader in dict.fromkeys(verdict.reader for verdict in notes.verdicts):
            said = [str(notes.latest_verdicts.get(reader, f"No verdict, {reader}"))]
            if first := notes.blind_label(reader):
                said.append(f"Blind verdict: {first}")
            yield paragraph(". ".join(filter(None, (*said, notes.note_of(reader)))))
        if not notes.verdicts:
            yield paragraph("None yet.", "faint")

    def _overview(self, reviewed: ReviewedFindings, places: list[int]) -> QImage:
        result = self.result
        camera = Camera(width=WIDTH, height=OVERVIEW_HEIGHT).showing(self.slide.bounds)
        overlay = Overlay(
            heatmap_for(HeatmapStyle(class_index=result.class_of_interest), result, None),
            numbered=tuple(box_of(reviewed.outline(place)) for place in places[:FINDINGS]),
            findings=finding_layer(reviewed, places),
            annotations=ShapeLayer(list(self.review.shapes.values()), self.slide.mpp),
        )
        image = Snapshot(self.slide, camera, overlay, result, self.title).render(3 * WIDTH)
        return image.copy(0, 0, 3 * WIDTH, 3 * OVERVIEW_HEIGHT)

    def _findings(self, reviewed: ReviewedFindings, places: list[int]) -> str:
        verdicts = self.review.notes.findings
        by_reader = {
            reader: ReviewedFindings(
                self.result, (v for v in verdicts if v.reader == reader), None
            ).states
            for reader in dict.fromkeys(verdict.reader for verdict in verdicts)
        }

        def cells(place: int) -> Sequence[str]:
            said = (
                f"{STATE_WORDS[s[place]]} by {name}" for name, s in by_reader.items() if place in s
            )
            value = format_value(Layer.SHAPLEY, reviewed.findings[place].shapley)
            size = reviewed.sizes(place)
            return (
                str(place + 1),
                reviewed.class_name(place),
                *size,
                value,
                "; ".join(said) or "Not checked",
            )

        header = ("", "Class", "Longest extent", "Area", shapley_name(self.result), "Verdict")
        return table(header, map(cells, places)) if places else paragraph("None.", "faint")

    def _settings(self) -> list[Sequence[str]]:
        card, scale = self.result.card, self.slide.scale
        patches = self.result.patches
        side = f"{patches.size * scale.mpp:.3g} µm" if scale else f"{patches.size} px"
        return [
            ("Model", f"{card.name} ({card.digest()[:12]}), encoder {card.encoder.name}"),
            ("For", card.tissue),
            ("Read", f"{count(len(patches), 'patch')} of {side}"),
            ("Scale", str(scale or "Unknown")),
            ("Software", f"MIL Viewer {version('mil-viewer')}"),
            *list(card.notes.items())[:CARD_NOTES],
        ]
