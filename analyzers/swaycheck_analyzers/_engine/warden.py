"""Ends whatever a worker started, even in a session of its own, and the workers once the command has gone.

Linux hands an orphan to its nearest ancestor that asked for orphans. Workers ask, so that a run keeps what it
started for as long as it lives. The warden above them asks too, and so all that reaches it is a leftover.
"""

import contextlib
import ctypes
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.05  # no signal tells of an adopted orphan


def kill_group(pid: int) -> None:
    """End a worker, and what it started in its process group."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def adopt_orphans() -> None:
    """Become the parent of each descendant whose own parent ends."""
    ctypes.pythonapi.prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def go_on_under_warden(command: int) -> None:
    """Fork, and return in the child. The parent guards it until it, or the process `command`, ends."""
    adopt_orphans()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, signal.SIGTERM})
    if ward := os.fork():
        os.closerange(0, max(map(int, os.listdir("/proc/self/fd"))) + 1)  # noqa: PTH208
        _guard(ward, command)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.setsid()


def _guard(ward: int | None, command: int) -> NoReturn:
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    with contextlib.suppress(ChildProcessError):  # none is left
        while True:
            woken = signal.sigtimedwait({signal.SIGCHLD, signal.SIGTERM}, _POLL_SECONDS)
            if ward and (os.getppid() != command or (woken and woken.si_signo == signal.SIGTERM)):
                os.kill(ward, signal.SIGKILL)
            while ended := os.waitpid(-1, os.WNOHANG)[0]:
                ward = None if ended == ward else ward
            with contextlib.suppress(OSError):
                for pid in set(map(int, children.read_bytes().split())) - {ward}:
                    kill_group(pid)
                    with contextlib.suppress(PermissionError):
                        os.kill(pid, signal.SIGKILL)
    os._exit(0)
