"""Flows and tasks in Prefect. Resuming comes from the store, so Prefect caches and persists nothing."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import UUID

import httpx
from prefect import Task, flow, get_client, get_run_logger, runtime, settings, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.events.worker import EventsWorker
from prefect.exceptions import PrefectException
from prefect.futures import PrefectFuture, wait
from prefect.logging.handlers import APILogWorker
from prefect.states import Crashed

from longmemgen.corpus.errors import LongmemgenError
from longmemgen.flows.prefect_server import ManagedServer
from longmemgen.flows.steps import Flows, Steps, Warn

T = TypeVar("T")

_START_SECONDS = 300
_FLUSH_SECONDS = 30
_PAGE = 200

# Prefect pickles the running flow and task for each Dask worker, so their functions can close over nothing.
_work: ContextVar[Callable[[], Any]] = ContextVar("work")


def _flow_body(settings: dict[str, Any]) -> None:
    """`settings` is there for the UI to show."""
    _work.get()()


def _task_body() -> Any:
    return _work.get()()


class PrefectSteps(Steps):
    def __init__(self, loopback_only: bool) -> None:
        self.loopback_only = loopback_only
        self.flow_run: UUID | None = None
        self.count = 0
        self.followed: list[PrefectFuture[None]] = []

    def run(self, name: str, work: Callable[[], T]) -> T:
        _work.set(work)
        result: T = self.as_task(name, _task_body)()
        return result

    def follow(self, name: str, wait: Callable[[], str]) -> None:
        _work.set(lambda: get_run_logger().info(wait()))
        self.followed.append(self.as_task(name, _task_body).submit())

    def as_task(self, name: str, work: Callable[..., T]) -> Task[..., T]:
        self.count += 1
        # Prefect reads a run's name as a format string.
        run_name = name.replace("{", "{{").replace("}", "}}")
        return task(
            name=name.split()[0], task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False
        )(work)

    def lost(self, future: Any) -> None:
        with suppress(PrefectException, httpx.HTTPError), get_client(sync_client=True) as client:
            client.set_task_run_state(future.task_run_id, Crashed(message="The worker was lost."), force=True)

    def summarise(self, markdown: str) -> None:
        # The work is saved by now, and a server that has gone is reported when the flow ends.
        with suppress(PrefectException, httpx.HTTPError):
            create_markdown_artifact(markdown, key=f"{runtime.flow_run.flow_name}-summary")


class PrefectFlows(Flows):
    def __init__(self, server: ManagedServer | None, warn: Warn) -> None:
        self._server, self._warn = server, warn

    def run(
        self,
        name: str,
        parameters: dict[str, Any],
        body: Callable[[Steps], T],
        *,
        pointless: Callable[[], bool] = lambda: False,
    ) -> T:
        if self._server and not self._has_started(self._server, pointless):
            return body(Steps())
        steps, outcome = PrefectSteps(loopback_only=bool(self._server)), Future[T]()

        def work() -> None:
            steps.flow_run = UUID(runtime.flow_run.id)
            try:
                outcome.set_result(body(steps))
            except Exception as error:
                outcome.set_exception(error)
                raise
            finally:
                wait(steps.followed, timeout=_FLUSH_SECONDS)

        _work.set(work)
        run_name = f"{name} {datetime.now():%Y-%m-%d %H:%M:%S}"
        the_flow = flow(name=name, flow_run_name=run_name, persist_result=False)(_flow_body)
        try:
            try:
                the_flow(parameters, return_state=True)
            finally:
                self._flush(steps)
        except (PrefectException, httpx.HTTPError, RuntimeError) as error:
            self._warn(
                f"Prefect could not record this run ({type(error).__name__}). The work is not affected."
            )
        return outcome.result() if outcome.done() else body(Steps())

    def _has_started(self, server: ManagedServer, pointless: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + _START_SECONDS
        while not pointless():
            if server.answers(within=0.5):
                self._warn(f"Prefect's UI is at {server.ui_url} while this runs.")
                return True
            if not server.alive or time.monotonic() > deadline:
                self._warn(f"Prefect's server did not start, so this run is not recorded. See {server.log}.")
                break
        return False

    def _flush(self, steps: PrefectSteps) -> None:
        """Task records travel as events, which a server that is about to stop must first have stored."""
        EventsWorker.drain_all(timeout=_FLUSH_SECONDS)
        APILogWorker.drain_all(timeout=_FLUSH_SECONDS)
        deadline = time.monotonic() + _FLUSH_SECONDS
        while self._server and steps.flow_run and time.monotonic() < deadline:
            if _finished_tasks(steps.flow_run) >= steps.count:
                return
            time.sleep(0.25)


def _finished_tasks(flow_run: UUID) -> int:
    of_run, finished, offset = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run])), 0, 0
    with get_client(sync_client=True) as client:
        while page := client.read_task_runs(flow_run_filter=of_run, limit=_PAGE, offset=offset):
            finished += sum(bool(run.state and run.state.is_final()) for run in page)
            offset += len(page)
    return finished


@contextmanager
def open_prefect(warn: Warn) -> Iterator[Flows]:
    """Use the configured server, or else start one."""
    _keep_off_the_terminal()
    with ExitStack() as stack:
        url, server = os.environ.get("PREFECT_API_URL") or settings.get_current_settings().api.url, None
        if not url:
            server = stack.enter_context(ManagedServer())
            url = server.api_url
        stack.enter_context(
            settings.temporary_settings(
                {settings.PREFECT_API_URL: url, settings.PREFECT_CLIENT_MAX_RETRIES: 2}
            )
        )
        if not server:
            _check_health(url)
        yield PrefectFlows(server, warn)


def _check_health(url: str) -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise LongmemgenError(
                f"Prefect's server at {urlsplit(url).netloc.rpartition('@')[2]} does not answer "
                f"({type(error).__name__}). Start it, or correct or unset PREFECT_API_URL."
            )


def _keep_off_the_terminal() -> None:
    """Its log would break the progress bars, and repeat each error with a traceback. The UI still gets it."""
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        logging.getLogger("prefect").propagate = False
        logging.getLogger("prefect").addHandler(logging.NullHandler())
        for name in ("prefect._internal", "EventsWorker", "APILogWorker"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
