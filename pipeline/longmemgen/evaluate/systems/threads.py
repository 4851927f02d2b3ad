"""A thread for one memory system, so that a call which hangs can be left behind."""

import ctypes
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from threading import Thread
from typing import Any


class Overdue(Exception):
    """The call did not return in time, and its thread is of no more use."""


class CallThread:
    """A daemon, unlike an executor's threads, which the process would wait for at exit."""

    def __init__(self) -> None:
        self._calls = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def run(self, call: Callable[[], Any], timeout: float | None) -> Any:
        future = Future[Any]()
        self._calls.put((call, future))
        if wait([future], timeout).not_done:
            # This ends a loop at once, and a wait when it returns. Nothing can end a wait sooner.
            stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
            stop(ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(SystemExit))
            self.close()
            raise Overdue
        return future.result()

    def close(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        while job := self._calls.get():
            call, future = job
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
