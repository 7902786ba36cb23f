"""The connection to a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from swaycheck_analyzers._problems import InputError

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Give a `distributed.Client` whose workers run this release of swaycheck, and close it afterwards."""
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask. Install it with: pip install 'swaycheck[cluster]'") from None

    logging.getLogger("distributed.client").setLevel(logging.ERROR)
    try:
        client: Any = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"--cluster {address}: no Dask scheduler answers there. Start one with `dask scheduler`, and "
            "give its address, as in tcp://10.0.0.5:8786."
        ) from error
    with client:
        _check_workers(address, client)
        yield client


def _check_workers(address: str, client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"--cluster {address}: the scheduler has no workers. Start some with `dask worker {address}`."
        ) from error
    ours = version("swaycheck")
    for worker, theirs in client.run(version, "swaycheck", on_error="return").items():
        # A worker that has just died is the scheduler's business.
        if theirs != ours and not isinstance(theirs, OSError):
            found = f"swaycheck {theirs}" if isinstance(theirs, str) else "no swaycheck"
            raise InputError(
                f"--cluster {address}: the worker {worker} has {found}. Install {ours} on every worker."
            )
