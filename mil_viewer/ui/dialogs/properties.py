"""A slide's properties. Its label can name the patient, so pictures wait to be asked for."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QPlainTextEdit, QWidget

from mil_viewer.errors import SlideError
from mil_viewer.review.measures import format_length
from mil_viewer.slide.slide import Slide
from mil_viewer.ui.canvas.images import to_qimage
from mil_viewer.ui.dialogs.sheets import sheet, table
from mil_viewer.ui.widgets import button, label, row

PICTURE = QSize(600, 300)


def properties_sheet(slide: Slide, parent: QWidget) -> QDialog:
    scale, (width, height) = slide.scale, slide.bounds[2:]
    facts = [
        ["File", str(slide.path)],
        ["Alias in exports", slide.alias],
        ["Format", slide.info.vendor],
        ["Size", f"{slide.width:,} × {slide.height:,} px"],
        ["Scanned area", " × ".join(format_length(side, slide.mpp) for side in (width, height))],
        ["Scale", str(scale or "Unknown")],
        ["Downsamples", ", ".join(f"{level.downsample:.4g}" for level in slide.levels)],
        ["Colour profile", "Applied" if slide.info.icc_profile else "None"],
    ]
    picture = label(role="small")
    asks = [
        button(f"Show the {name}", partial(_show, slide, name, picture))
        for name in slide.info.associated
    ]
    listed = QPlainTextEdit(
        "\n".join(f"{k} = {v}" for k, v in slide.info.properties.items()), readOnly=True
    )
    listed.setMinimumHeight(180)
    scanner = [label("From the scanner", "heading"), listed] if slide.info.properties else []
    return sheet("Slide properties", [table(facts), row(*asks, None), picture, *scanner], parent)


def _show(slide: Slide, name: str, picture: QLabel) -> None:
    try:
        image = to_qimage(slide.read_associated(name))
    except SlideError as error:
        picture.setText(str(error))
        return
    smooth = Qt.TransformationMode.SmoothTransformation
    picture.setPixmap(
        QPixmap.fromImage(image.scaled(PICTURE, Qt.AspectRatioMode.KeepAspectRatio, smooth))
    )
