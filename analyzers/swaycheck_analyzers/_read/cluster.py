"""The connection to a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from swaycheck_analyzers._base.errors import InputError

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a `distributed.Client` whose workers run this release of swaycheck, and close it after."""
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask. Run: pip install 'dask[distributed]'") from None

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"--cluster {address}: no Dask scheduler answers there. Start one with `dask scheduler`, and "
            "give its address, as in tcp://10.0.0.5:8786."
        ) from error
    with client:
        require_workers(address, client)
        _check_releases(address, client)
        yield client


def require_workers(address: str, client: Any) -> None:
    """Raise InputError unless a worker appears soon. Dask itself would wait for ever."""
    lost: tuple[type[Exception], ...]
    lost = (*lost_errors(), AttributeError)  # a closed client has None for its scheduler
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"--cluster {address}: the scheduler has no workers. Start some with `dask worker {address}`."
        ) from error
    except lost as error:
        raise scheduler_lost(address) from error


def lost_errors() -> tuple[type[Exception], ...]:
    """Return the errors that calls and futures raise once the scheduler has gone or restarted."""
    from distributed.client import ClosedClientError

    return CancelledError, ClosedClientError, OSError


def scheduler_lost(address: str) -> InputError:
    """Return the error for a scheduler that went away."""
    return InputError(f"--cluster {address}: the scheduler went away. Start it, and repeat the command.")


@cache
def release() -> str:
    """Return the release of swaycheck that this process runs."""
    return version("swaycheck")


def require_release(machine: str, found: object, ours: str) -> None:
    """Raise InputError unless a machine runs our release, since its results could otherwise differ.

    Args:
        machine: The subject of the message, such as "the scheduler".
        found: That machine's `release()`. Anything but text means that it has no swaycheck.
        ours: The release of the command that gave the work.
    """
    if found != ours:
        theirs = f"swaycheck {found}" if isinstance(found, str) else "no swaycheck"
        raise InputError(f"{machine} has {theirs}. Install {ours} on the scheduler and on every worker.")


def _check_releases(address: str, client: Any) -> None:
    workers = client.run(version, "swaycheck", on_error="return")
    found = {f"the worker {worker}": theirs for worker, theirs in workers.items()}
    try:
        # The scheduler unpickles every task, and so imports what it refers to.
        found["the scheduler"] = client.run_on_scheduler(version, "swaycheck")
    except ImportError as error:
        found["the scheduler"] = error
    for machine, theirs in found.items():
        # A worker that has just died is the scheduler's business.
        if not isinstance(theirs, OSError):
            require_release(f"--cluster {address}: {machine}", theirs, release())
