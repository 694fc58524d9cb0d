"""Real faults from the operating system, for as long as a block lasts."""

import ctypes
import multiprocessing
import os
import resource
from contextlib import contextmanager

CAPABILITY_VERSION, IGNORING_PERMISSIONS = 0x20080522, 0b110


@contextmanager
def permissions(mode, *paths):
    """Root ignores permissions, so it gives up that right, here and in threads that it starts."""
    before = [path.stat().st_mode for path in paths]
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    libc = ctypes.CDLL(None) if os.geteuid() == 0 else None
    if libc:
        libc.capget(header, sets)
        effective, sets[0] = sets[0], sets[0] & ~IGNORING_PERMISSIONS
        libc.capset(header, sets)
    for path in paths:
        path.chmod(mode)
    try:
        yield
    finally:
        if libc:
            sets[0] = effective
            libc.capset(header, sets)
        for path, old in zip(paths, before, strict=True):
            path.chmod(old)


@contextmanager
def full_disk(room_bytes):
    """No file can grow past this size."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def start(victim, *arguments):
    """Run one of `victims` in a process of its own. Return it, and the pipe that it talks on."""
    import victims

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["mil_viewer.training.api", "timm", "torch._dynamo"])
    ours, theirs = context.Pipe()
    home = os.environ["MIL_VIEWER_HOME"]
    process = context.Process(target=victims.run, args=(home, victim, theirs, *arguments))
    process.start()
    theirs.close()
    return process, ours


def outcome(victim, *arguments, seconds=120):
    """Return what it says last. A crash or a hang fails the test."""
    process, pipe = start(victim, *arguments)
    said = None
    try:
        while pipe.poll(seconds):
            said = pipe.recv()
        raise AssertionError(f"it hung after {said}")
    except EOFError:
        process.join()
    finally:
        process.kill()
    assert process.exitcode == 0, f"it crashed after {said}"
    return said
