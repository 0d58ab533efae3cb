"""Compiled loops: cached on disk, and free of the GIL so that plain threads run them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
from numba.core import event

from spreadcast.progress import note

T = TypeVar("T")
R = TypeVar("R")


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Use as `@kernel` or `@kernel(fastmath=True)`.

    Beside a read-only install, numba keeps its cache in the user's cache folder.
    """
    compile_lazily = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return compile_lazily(function) if function else compile_lazily


# For the few-line helpers of loops that allocate nothing: no call, and no reference counting.
inlined = kernel(_nrt=False, forceinline=True)


def default_threads() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS` where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def in_threads(work: Callable[[T], R], jobs: Iterable[T], threads: int | None = None) -> list[R]:
    """Map `work` over `jobs`, in order. Keep jobs short: Ctrl-C waits for the running ones."""
    jobs = list(jobs)
    threads = min(threads or default_threads(), len(jobs))
    if threads <= 1:
        return [work(job) for job in jobs]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


class _CompileNotice(event.Listener):
    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("spreadcast"):
            self.told = True
            note("Compiling for this machine. This happens once; later runs start at once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
