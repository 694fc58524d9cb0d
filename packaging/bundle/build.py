"""Build and check the desktop bundle for this system: python3 packaging/run.py bundle"""

import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from string import Template

from check import check_bundle
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from mil_viewer.slide.formats import SCANNER_SUFFIXES

NAME = "MIL Viewer"
HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK, DIST = ROOT / "build" / "bundle", ROOT / "dist"
ICON, NOTICES, FOLDER = (
    WORK / "mil-viewer.png",
    WORK / "THIRD-PARTY-NOTICES.txt",
    DIST / "mil-viewer",
)


def draw_icon() -> None:
    image = QImage(512, 512, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ROOT / "resources" / "icon.svg")).render(painter)
    image.save(str(ICON))


def fill_in(name: str, folder: Path, **values: object) -> Path:
    text = Template((HERE / name).read_text("utf-8")).substitute(values)
    (folder / name).write_text(text, "utf-8")
    return folder / name


def add_desktop_files(folder: Path) -> None:
    for path in (HERE / "install.sh", HERE / "mil-viewer.desktop", ROOT / "resources" / "icon.svg"):
        shutil.copy(path, folder)
    globs = "\n    ".join(f'<glob pattern="*{suffix}"/>' for suffix in SCANNER_SUFFIXES)
    fill_in("mil-viewer.xml", folder, globs=globs)


def finish_linux() -> Path:
    add_desktop_files(FOLDER)
    return FOLDER / "mil-viewer"


def finish_windows() -> Path:
    association = (
        r'Root: HKA; Subkey: "Software\Classes\{}\OpenWithProgids"; ValueType: string; '
        'ValueName: "MILViewer.Slide"; ValueData: ""; Flags: uninsdeletevalue'
    )
    associations = "\n".join(map(association.format, (*SCANNER_SUFFIXES, ".tif", ".tiff")))
    values = {"version": version("mil-viewer"), "associations": associations}
    script = fill_in("installer.iss", WORK, folder=FOLDER, out=DIST, **values)
    if (compiler := shutil.which("iscc")) is None:
        sys.exit("The installer needs Inno Setup 6.3 or later, with iscc on the path.")
    subprocess.check_call([compiler, script])
    return FOLDER / "mil-viewer.exe"


def finish_macos() -> Path:
    app, image = DIST / f"{NAME}.app", DIST / f"mil-viewer-{version('mil-viewer')}.dmg"
    subprocess.check_call(["hdiutil", "create", "-ov", "-volname", NAME, "-srcfolder", app, image])
    return app / "Contents" / "MacOS" / "mil-viewer"


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    draw_icon()
    places = f"--workpath={WORK}", f"--distpath={DIST}", HERE / "mil-viewer.spec"
    subprocess.check_call([sys.executable, "-m", "PyInstaller", "--noconfirm", *places])
    for path in (NOTICES, ROOT / "LICENSE"):
        shutil.copy(path, FOLDER)
    finish = {"linux": finish_linux, "win32": finish_windows, "darwin": finish_macos}
    check_bundle(finish[sys.platform]())
    print(f"The bundle is in {DIST}")
