"""Published encoders and slide models, by short name. docs/your-models.md gives the sources."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

DEFAULT_ENCODER = "resnet50-trunc"


@dataclass(frozen=True)
class PublishedEncoder:
    repository: str
    width: int
    patch_um: float
    licence: str
    spec: dict[str, Any] = field(default_factory=dict)
    """What its publisher's instructions add to, or change in, the repository's configuration."""
    is_gated: bool = False
    aliases: tuple[str, ...] = ()
    """Its names in CLAM, TRIDENT, STAMP and SpinPath, less case and punctuation."""
    is_rectified: bool = False
    """Whether it ends in a ReLU, so that no feature is negative."""

    @property
    def is_program(self) -> bool:
        return self.spec.get("library") == "torchscript"


def _vit(**changes: Any) -> dict[str, Any]:
    imagenet = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
    return {"tokens": "class", **imagenet, **changes}


_ND = "CC BY-NC-ND 4.0"
_OWKIN = "Owkin non-commercial licence"
_SCALED = {"init_values": 1e-5}
_SWIGLU = {"mlp_layer": "SwiGLUPacked", "act_layer": "silu"}
_UNI2 = {
    **_SCALED,
    **_SWIGLU,
    "patch_size": 14,
    "depth": 24,
    "num_heads": 24,
    "embed_dim": 1536,
    "mlp_ratio": 2.66667 * 2,
    "no_embed_class": True,
    "reg_tokens": 8,
}
_VIRCHOW2 = PublishedEncoder(
    "paige-ai/Virchow2",
    2560,
    112,
    _ND,
    _vit(arguments=_SWIGLU, tokens="class+mean", interpolation="bicubic"),
    is_gated=True,
)
_OPTIMUS = _vit(
    arguments=_SCALED, mean=(0.707223, 0.578729, 0.703617), std=(0.211883, 0.230117, 0.177517)
)
_GIGAPATH = PublishedEncoder(
    "prov-gigapath/prov-gigapath", 1536, 112, "Apache 2.0", _vit(interpolation="bicubic"), True
)


def _kaiko(architecture: str, width: int, *aliases: str) -> PublishedEncoder:
    repository = f"1aurent/{architecture}.kaiko_ai_towards_large_pathology_fms"
    spec, licence = _vit(mean=(0.5,) * 3, std=(0.5,) * 3), "Kaiko non-commercial licence"
    return PublishedEncoder(repository, width, 128, licence, spec, aliases=aliases)


def _lunit(architecture: str) -> PublishedEncoder:
    spec = _vit(
        mean=(0.70322989, 0.53606487, 0.66096631),
        std=(0.21716536, 0.26081574, 0.20723464),
        interpolation="bicubic",
    )
    licence = "Lunit non-commercial licence"
    return PublishedEncoder(f"1aurent/{architecture}.lunit_dino", 384, 112, licence, spec)


ENCODERS = {
    DEFAULT_ENCODER: PublishedEncoder(
        "timm/resnet50.tv_in1k", 1024, 128, "BSD 3-Clause", {"stages": (3,)}, is_rectified=True
    ),
    "uni": PublishedEncoder(
        "MahmoodLab/UNI", 1024, 128, _ND, _vit(arguments=_SCALED), True, ("univ1",)
    ),
    "uni2": PublishedEncoder(
        "MahmoodLab/UNI2-h", 1536, 128, _ND, _vit(arguments=_UNI2), True, ("univ2", "uni2h")
    ),
    "virchow2": _VIRCHOW2,
    "virchow2-cls": replace(_VIRCHOW2, width=1280, spec=_VIRCHOW2.spec | {"tokens": "class"}),
    "h-optimus-0": PublishedEncoder(
        "bioptimus/H-optimus-0", 1536, 112, "Apache 2.0", _OPTIMUS, True, ("hoptimus",)
    ),
    "h-optimus-1": PublishedEncoder("bioptimus/H-optimus-1", 1536, 112, _ND, _OPTIMUS, True),
    "prov-gigapath": _GIGAPATH,
    # Its publisher, and so every other tool, gives it the middle 224 of 256 pixels.
    "prov-gigapath-crop": replace(
        _GIGAPATH, patch_um=128, spec=_GIGAPATH.spec | {"crop": 0.875}, aliases=("gigapath",)
    ),
    "phikon": PublishedEncoder("owkin/phikon", 768, 112, _OWKIN),
    "phikon-v2": PublishedEncoder("owkin/phikon-v2", 1024, 112, _OWKIN),
    "kaiko-vits16": _kaiko("vit_small_patch16_224", 384),
    "kaiko-vits8": _kaiko("vit_small_patch8_224", 384),
    "kaiko-vitb16": _kaiko("vit_base_patch16_224", 768, "kaiko"),
    "kaiko-vitb8": _kaiko("vit_base_patch8_224", 768),
    "kaiko-vitl14": _kaiko("vit_large_patch14_reg4_dinov2", 1024, "kaikol"),
    "lunit-vits16": _lunit("vit_small_patch16_224"),
    "lunit-vits8": replace(_lunit("vit_small_patch8_224"), aliases=("lunit",)),
    "ctranspath": PublishedEncoder(
        "kaczmarj/CTransPath", 768, 128, "GPL 3.0", {"library": "torchscript"}
    ),
}
_MEANT_BY_TOOL = {
    ("TRIDENT", "resnet50"): DEFAULT_ENCODER,
    ("TRIDENT", "ctranspath"): "chief-ctranspath",  # Retrained weights, which we do not have.
    ("STAMP", "virchow2"): "virchow2-cls",
    ("SpinPath", "provgigapath"): "prov-gigapath-crop",
}


def short_name(name: str, tool: str = "") -> str:
    """Return our name for an encoder, or `name` itself if we have none."""
    bare = _bare(name)
    if (tool, bare) in _MEANT_BY_TOOL:
        return _MEANT_BY_TOOL[tool, bare]
    repository = name.casefold().removeprefix("hf-hub:").removeprefix("hf_hub:")
    for ours, encoder in ENCODERS.items():
        # The default is a part of its repository's network, and not what that name asks for.
        is_whole = ours != DEFAULT_ENCODER and repository == encoder.repository.casefold()
        if is_whole or (bare in (_bare(ours), *encoder.aliases) and not re.search(r"[/\\]", name)):
            return ours
    return name


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


@dataclass(frozen=True)
class PublishedModel:
    repository: str
    tissue: str
    licence: str = ""
    reported: str = ""
    """What its publisher says of its accuracy."""


MODELS = {
    "camelyon16-metastasis": PublishedModel(
        "kaczmarj/breast-lymph-nodes-metastasis.camelyon16",
        "Breast-cancer metastasis in H&E lymph nodes",
        "CC BY 4.0",
        "AUC 0.91 on the 129 test slides of CAMELYON16, after training on 243 whole slides.",
    ),
    "tcga-tissue-type": PublishedModel(
        "kaczmarj/pancancer-tissue-classifier.tcga", "The type of a tumour in H&E, across TCGA"
    ),
    "tcga-tp53": PublishedModel(
        "kaczmarj/pancancer-tp53-mut.tcga", "TP53 mutation in H&E tumours, across TCGA"
    ),
}


def is_spinpath(source: str) -> bool:
    """Whether this names a published model, a folder or a repository, rather than a file."""
    path = Path(source)
    is_file_name = path.suffix.lower() in (".pt", ".pth", ".ckpt", ".bin", ".safetensors")
    is_repository = re.fullmatch(r"\w[\w.-]*/[\w.-]+", source) and not is_file_name
    return path.is_dir() or (not path.exists() and bool(source in MODELS or is_repository))
