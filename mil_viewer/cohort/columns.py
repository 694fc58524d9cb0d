"""Find a label table's columns by their usual names."""

from dataclasses import dataclass

from mil_viewer.cohort.table import Table, TableError, plain
from mil_viewer.wording import list_names

# Within a role, a name in an earlier group wins; two in one group are ambiguous.
USUAL_NAMES = {
    "slide": (
        "slideid slide slidename slidefile slidepath slides wsi wsiid wsiname",
        "filename file filepath path image imageid imagename bag bagid",
        "id name sample sampleid",
    ),
    "patient": (
        "patientid patient subjectid subject participantid participant tcgaparticipantbarcode "
        "bcrpatientbarcode patientbarcode",
        "caseid case submitterid casesubmitterid",
    ),
    "label": (
        "label labels slidelabel",
        "diagnosis class type subtype target category outcome grade groundtruth",
    ),
    "split": ("split splits partition subset set", "dataset"),
    "site": ("site siteid center centre hospital institution lab",),
}
_SHARED_ID_NAMES = {"id", "name", "sample", "sampleid"}


@dataclass(frozen=True)
class ColumnChoices:
    """Columns that the user has named. The others are found by their usual names."""

    slide: str | None = None
    patient: str | None = None
    label: str | None = None
    split: str | None = None
    site: str | None = None
    time: str | None = None
    event: str | None = None

    @property
    def key_names(self) -> set[str]:
        usual = " ".join((*USUAL_NAMES["slide"], *USUAL_NAMES["patient"])).split()
        return {*usual, *(plain(name) for name in (self.slide, self.patient) if name)}


def find_column(table: Table, role: str, chosen: str | None = None) -> int | None:
    groups = [[plain(chosen)]] if chosen else [group.split() for group in USUAL_NAMES[role]]
    for names in groups:
        found = [index for index, name in enumerate(table.header) if plain(name) in names]
        exact = [index for index in found if table.header[index] == chosen]
        found = exact or found
        if len(found) == 1:
            return found[0]
        if found:
            rivals = " or ".join(f"“{table.header[index]}”" for index in found)
            raise _unclear(table, f"could have its {role} in {rivals}", role)
    if chosen:
        raise _unclear(table, f"has no column “{chosen}”", role)
    return None


def find_columns(table: Table, choices: ColumnChoices, *, with_site: bool) -> dict[str, int]:
    """Return each role's column. There is a label or an event, and a slide or a patient."""
    roles = [role for role in USUAL_NAMES if role != "site" or with_site]
    if bool(choices.time) != bool(choices.event):
        raise TableError("Survival needs both --time-column and --event-column.")
    if choices.time:
        roles = [*(role for role in roles if role != "label"), "time", "event"]
    found = {role: find_column(table, role, getattr(choices, role)) for role in roles}
    named = {column for role, column in found.items() if getattr(choices, role)}
    columns = {
        role: column
        for role, column in found.items()
        if column is not None and (getattr(choices, role) or column not in named)
    }
    # Beside a patient column, "id" is as likely to number the rows as to name slides.
    is_vague = "slide" in columns and plain(table.header[columns["slide"]]) in _SHARED_ID_NAMES
    if is_vague and "patient" in columns and not choices.slide:
        raise _unclear(
            table, f"may or may not name slides in “{table.header[columns['slide']]}”", "slide"
        )
    if "slide" not in columns and "patient" not in columns:
        raise _unclear(table, "has no slide or patient column", "slide")
    if "label" not in columns and not choices.time:
        spare = [i for i, name in enumerate(table.header) if name and i not in columns.values()]
        if len(spare) != 1:
            raise _unclear(table, "has no column with a usual name for the label", "label")
        columns["label"] = spare[0]
    return columns


def _unclear(table: Table, problem: str, role: str) -> TableError:
    return TableError(
        f"{table.name} {problem}; choose one with --{role}-column. "
        f"Its columns are: {list_names(table.header)}."
    )
