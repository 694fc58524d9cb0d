# PyInstaller runs this, through build.py, which has drawn the icon.
import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

sys.path.insert(0, SPECPATH)
from build import ICON, NAME, NOTICES, ROOT
from notices import write_notices

from mil_viewer.cli.doctor import LIBRARIES
from mil_viewer.slide.formats import SCANNER_SUFFIXES

# transformers finds its networks by name, so each family that pathology encoders use is listed.
FAMILIES = "auto beit clip convnext convnextv2 deit dinov2 dinov2_with_registers dinov3_vit resnet swin swinv2 vit vit_mae"
NAMED = ["imagecodecs", "openslide_bin", *(f"transformers.models.{each}" for each in FAMILIES.split())]

analysis = Analysis(
    [str(Path(SPECPATH) / "launcher.py")],
    pathex=[str(ROOT)],
    binaries=collect_dynamic_libs("openslide_bin", search_patterns=["libopenslide*"])
    + collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd"]),
    datas=[
        (str(ROOT / "resources"), "mil_viewer/resources"),
        *(each for name in ("font_roboto", "kernels", "qtawesome") for each in collect_data_files(name)),
        *(each for name in ("mil-viewer", *LIBRARIES) for each in copy_metadata(name)),
    ],
    hiddenimports=[module for name in NAMED for module in collect_submodules(name)],
    # readline is under the GPL, and nothing here needs it.
    excludes=["dask", "distributed", "hypothesis", "mypy", "pytest", "readline", "tkinter", "triton"],
)
write_notices(NOTICES, [source for _, source, _ in analysis.pure + analysis.binaries + analysis.datas])
modules = PYZ(analysis.pure)

# On Windows and macOS a program either has a console or a window, so there is one of each.
names = {"mil-viewer": True} if sys.platform == "linux" else {NAME: False, "mil-viewer": True}
programs = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=has_console, icon=str(ICON))
    for name, has_console in names.items()
]
folder = COLLECT(
    *programs, analysis.binaries, analysis.datas, [(NOTICES.name, str(NOTICES), "DATA")], name="mil-viewer"
)

if sys.platform == "darwin":
    slides = {
        "CFBundleTypeName": "Whole-slide image",
        "CFBundleTypeRole": "Viewer",
        "CFBundleTypeExtensions": [suffix[1:] for suffix in SCANNER_SUFFIXES],
    }
    BUNDLE(
        folder,
        name=f"{NAME}.app",
        icon=str(ICON),
        version=version("mil-viewer"),
        bundle_identifier="org.mil-viewer.viewer",
        info_plist={
            "CFBundleExecutable": NAME,
            "CFBundleDocumentTypes": [slides],
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
        },
    )
