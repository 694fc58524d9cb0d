"""TorchScript is code. It runs only once the user has agreed to those very bytes."""

import hashlib

from mil_viewer.errors import ConsentNeededError
from mil_viewer.store.atomic import write_bytes
from mil_viewer.store.folders import consents_folder


def program_hash(program: bytes) -> str:
    return hashlib.sha256(program).hexdigest()


def give_consent(program: bytes) -> None:
    write_bytes(consents_folder() / program_hash(program), b"")


def require_consent(program: bytes, name: str) -> None:
    if not (consents_folder() / program_hash(program)).exists():
        raise ConsentNeededError(
            f"{name} is a program, which could do anything that you can on this computer; "
            "if you trust its author, allow it in the model manager or with `models trust`."
        )
