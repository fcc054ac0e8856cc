"""Sharing a table's columns among threads.

A ThreadPoolExecutor would refuse all work once the main thread had ended.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from threading import Thread


def share_out(
    job: Callable[[int], None], count: int, n_threads: int, until: Callable[[], bool]
) -> None:
    """Start `job` on 0, 1, ... in order, in this thread and its helpers, until told to stop."""
    indices = iter(range(count))
    failures: list[BaseException] = []

    def work() -> None:
        try:
            while not (failures or until()) and (index := next(indices, None)) is not None:
                job(index)
        except BaseException as failure:  # Ctrl-C must stop the helpers too
            failures.append(failure)

    helpers = []
    for _ in range(min(n_threads, count) - 1):
        with suppress(RuntimeError):  # if a thread cannot start, the others do its work
            (helper := Thread(target=work)).start()
            helpers.append(helper)
    work()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
