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
from swaycheck_analyzers._base.errors import shortage
from swaycheck_analyzers._engine.attempt import attempt_job, inspect_code
from swaycheck_analyzers._engine.jobs import Job, Setup
from swaycheck_analyzers._engine.output import end_job, print_to
from swaycheck_analyzers._engine.user_code import imported_since, last_import, loaded_modules
from swaycheck_analyzers._engine.warden import adopt_orphans, go_on_under_warden, kill_group

EXIT_SECONDS = 10  # for exit handlers, such as an exporter's last batch
_MAX_TEMPLATE_MESSAGE = 1 << 17


def serve(requests: BinaryIO, replies: BinaryIO, output: int) -> NoReturn:
    """Answer each request with its result and the libraries that it imported."""
    print_to(output)
    inbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    busy = threading.Event()

    def receive() -> bytes | None:
        # The pipe closes when the parent is done with us, and also when it is killed.
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            return bytes(pickle.load(requests))
        return None

    def listen() -> None:
        """Do what can be done of a warden's work, on a system that has none."""
        for request in iter(receive, None):
            busy.set()
            inbox.put(request)
        if not busy.is_set():
            inbox.put(None)
            time.sleep(EXIT_SECONDS)
        kill_group(os.getpid())

    try:
        pickle.dump(os.getpid(), replies)
        replies.flush()
        if sys.platform == "linux":
            adopt_orphans()
        else:
            threading.Thread(target=listen, daemon=True).start()
        for request in iter(receive if sys.platform == "linux" else inbox.get, None):
            last = last_import()
            setup, job, folder = pickle.loads(request)
            result = _answer(setup, job, folder)
            if setup.isolation == "none":
                end_job(output)
            libraries, _ = loaded_modules(setup.targets, imported_since(last))
            busy.clear()
            pickle.dump((result, libraries), replies)
            replies.flush()
        atexit._run_exitfuncs()
        sys.stdout.flush()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    kill_group(os.getpid())
    os._exit(0)


def _answer(setup: Setup, job: Job | None, folder: Path) -> object:
    try:
        if job is None:
            return inspect_code(setup)
        attempt_job(setup, job, folder)
    except OSError as error:
        if not shortage(error):
            raise
        return error  # no fault of the agent's, so the parent raises it
    return None


def fork_workers(control: socket.socket) -> None:
    """Import what the parent names, and fork a worker for each set of pipes that it sends."""
    gc.disable()  # collecting would leave holes in old pages, which each worker would fill and so copy
    install_patches()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    while True:
        message, pipes, _, _ = socket.recv_fds(control, _MAX_TEMPLATE_MESSAGE, 3)
        if not message:
            return
        if not pipes:
            _preload(*pickle.loads(message))
            continue
        # A thread may hold a lock that the child could never release.
        if threading.active_count() == 1 and os.fork() == 0:
            control.close()
            _become_worker(*pipes)
        for pipe in pipes:
            os.close(pipe)


def _preload(environment: dict[str, str], libraries: list[str]) -> None:
    from swaycheck_analyzers._engine.warming import warm_up

    before, known = dict(os.environ), set(sys.modules)
    os.environ.update(environment)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # a library may wait for a program that it starts
    for name in (name for name in libraries if not is_patch_module(name)):
        with contextlib.suppress(Exception, SystemExit):  # the worker will then import it itself
            importlib.import_module(name)
    warm_up(sys.modules.keys() - known)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for name in environment.keys() - before.keys():
        os.environ.pop(name, None)
    os.environ.update(before)
    gc.freeze()  # so that a worker's collections copy no pages


def _become_worker(requests: int, replies: int, output: int) -> NoReturn:
    os.setsid()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for pipe in (requests, replies, output):
        os.set_inheritable(pipe, False)
    # Python reseeds its own generator after a fork. These would repeat one stream in every run.
    for library in ("numpy.random", "torch"):
        if library in sys.modules:
            sys.modules[library].seed()
    serve(os.fdopen(requests, "rb"), os.fdopen(replies, "wb"), output)


def main() -> None:
    """Serve jobs, or fork workers, given the user's folder, the parent's id and a template's socket."""
    code_folder, parent, *control = sys.argv[1:]
    del sys.argv[1:]
    if sys.platform == "linux":
        go_on_under_warden(int(parent))
    sys.path.insert(0, code_folder)
    if control:
        fork_workers(socket.socket(fileno=int(control[0])))
        os._exit(0)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    serve(requests, replies, os.dup(2))


if __name__ == "__main__":
    main()
