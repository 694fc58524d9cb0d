"""Identify a slide by its content, so that its review and caches survive a rename or a move."""

import hashlib
import os

from mil_viewer.slide.reader import SlideInfo

SAMPLES, SAMPLE_BYTES = 8, 16 << 10


def fingerprint(info: SlideInfo) -> str:
    """Hash the reader's identity with samples of each file or, lacking one, with all of it.

    Reviews are found by this value, so it may never change for a slide that opens today.
    """
    digest = hashlib.sha256(repr(info.levels[0][:2]).encode() + info.identity)
    for path in info.files:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            digest.update(str(size).encode())
            if not info.identity or size <= SAMPLES * SAMPLE_BYTES:
                file.seek(0)
                digest.update(hashlib.file_digest(file, "sha256").digest())
                continue
            for sample in range(SAMPLES):
                file.seek(sample * (size - SAMPLE_BYTES) // (SAMPLES - 1))
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:32]
