"""How a table matches a folder, worked out and shown before anything is trained."""

from contextlib import suppress

from PySide6.QtWidgets import QWidget

from mil_viewer.cohort.labels import column_names
from mil_viewer.cohort.study import Source, Study, count_table, design_study, left_out_notices
from mil_viewer.errors import MilViewerError, describe
from mil_viewer.ui.dialogs.sheets import table
from mil_viewer.ui.widgets import (
    column,
    paragraph,
)

Preview = tuple[list[str], Study | str]
"""The table's columns, and the study or else what is wrong."""


def try_out(source: Source) -> Preview:
    names: list[str] = []
    with suppress(MilViewerError, OSError):
        names = column_names(source.table, source.columns)
    try:
        return names, design_study(source, seed=0, folds=None, negative_class=None)
    except Exception as error:
        return names, describe(error)


def study_page(study: Study) -> QWidget:
    used = ", ".join(f"{role} from “{name}”" for role, name in study.cohort.table.columns.items())
    notices = (paragraph(each, "notice") for each in left_out_notices(study.cohort, study.split))
    counts, page = table(count_table(study), has_header=True), QWidget()
    page.setLayout(column(paragraph(f"Taking the {used}.", "small"), counts, *notices, None))
    return page
