"""The program of a worker process, and of the template that workers are forked from.

The template imports libraries only. The user's modules are imported anew in each worker, because a fork
would hand every run the same connections, temporary folders and random streams, and none of the threads.
"""

import atexit
import contextlib
import gc
import importlib
import os
import pickle
import queue
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from typing import BinaryIO, NoReturn

from swaycheck._contract.recording import install_patches, is_patch_module
from swaycheck_analyzers._engine.attempt import attempt_job, inspect_code
from swaycheck_analyzers._engine.user_code import loaded_modules

_EXIT_SECONDS = 10  # for exit handlers, such as an exporter's last batch
_MAX_TEMPLATE_MESSAGE = 1 << 17


def kill_group(pid: int) -> None:
    """End a worker, and whatever it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def serve(requests: BinaryIO, replies: BinaryIO) -> NoReturn:
    """Answer each request with its result and the libraries that it imported."""
    inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    busy = threading.Event()

    def listen() -> None:
        # The pipe closes when the parent is done with us, and also when it is killed.
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                request = pickle.load(requests)
                busy.set()
                inbox.put(request)
        if not busy.is_set():
            inbox.put(None)
            time.sleep(_EXIT_SECONDS)
        kill_group(os.getpid())

    try:
        pickle.dump(os.getpid(), replies)
        replies.flush()
        threading.Thread(target=listen, daemon=True).start()
        while (request := inbox.get()) is not None:
            known = set(sys.modules)
            setup, job, folder = pickle.loads(request)
            result = None
            if job is None:
                result = inspect_code(setup)
            else:
                attempt_job(setup, job, Path(folder))
            grown = len(sys.modules) > len(known)
            libraries = loaded_modules(setup.targets)[0] if grown else []
            busy.clear()
            pickle.dump((result, [name for name in libraries if name not in known]), replies)
            replies.flush()
        atexit._run_exitfuncs()
        sys.stdout.flush()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    kill_group(os.getpid())
    os._exit(0)


def fork_workers(control: socket.socket) -> None:
    """Import what the parent names, and fork a worker for each pair of pipes that it sends."""
    install_patches()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    while True:
        message, pipes, _, _ = socket.recv_fds(control, _MAX_TEMPLATE_MESSAGE, 2)
        if not message:
            return
        if not pipes:
            _preload(*pickle.loads(message))
            continue
        # A thread may hold a lock that the child could never release.
        safe = threading.active_count() == 1
        if safe and os.fork() == 0:
            control.close()
            _become_worker(*pipes)
        for pipe in pipes:
            os.close(pipe)
        if not safe:
            return


def _preload(environment: dict[str, str], libraries: list[str]) -> None:
    before = dict(os.environ)
    os.environ.update(environment)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # a library may wait for a program that it starts
    for name in (name for name in libraries if not is_patch_module(name)):
        with contextlib.suppress(Exception, SystemExit):  # the worker will then import it itself
            importlib.import_module(name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for name in environment.keys() - before.keys():
        os.environ.pop(name, None)
    os.environ.update(before)
    gc.freeze()  # so that a worker's collections copy no pages


def _become_worker(requests: int, replies: int) -> NoReturn:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.set_inheritable(requests, False)
    os.set_inheritable(replies, False)
    # Python reseeds its own generator after a fork. These would repeat one stream in every run.
    for library in ("numpy.random", "torch"):
        if library in sys.modules:
            sys.modules[library].seed()
    serve(os.fdopen(requests, "rb"), os.fdopen(replies, "wb"))


def main() -> None:
    """Serve jobs, or fork workers. The arguments are the user's folder, and a template's control socket."""
    code_folder, *control = sys.argv[1:]
    del sys.argv[1:]
    sys.path.insert(0, code_folder)
    if control:
        fork_workers(socket.socket(fileno=int(control[0])))
        os._exit(0)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    serve(requests, replies)


if __name__ == "__main__":
    main()
