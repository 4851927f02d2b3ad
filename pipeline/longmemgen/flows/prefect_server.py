"""A Prefect server on loopback that cannot outlive the command that started it."""

import os
import socket
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path

_ENVIRONMENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    # It shares the user's Prefect database, whose deployments are not its business.
    "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_LATE_RUNS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_FOREMAN_ENABLED": "false",
}


class ManagedServer:
    """Starts in the background, and stops when its standard input closes, as it does on `kill -9` too."""

    def __init__(self) -> None:
        self.log = user_cache_path("longmemgen", ensure_exists=True) / "prefect-server.log"
        with socket.create_server(("127.0.0.1", 0)) as listener, self.log.open("wb") as log:
            self.ui_url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            self.api_url = f"{self.ui_url}/api"
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # so that Ctrl-C leaves it up to record how the run ended
                env=os.environ | _ENVIRONMENT | {"PREFECT_UI_API_URL": self.api_url},
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._process.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def answers(self, within: float) -> bool:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.api_url}/health", timeout=within):
                return True
        except OSError:
            return False


def _serve(descriptor: int) -> None:
    migrating = threading.Lock()

    def leave_with_parent() -> None:
        sys.stdin.buffer.read()
        # The parent has seen its records stored, or is dead. Only a half-made migration would do harm.
        with migrating:
            os._exit(0)

    threading.Thread(target=leave_with_parent, daemon=True).start()

    import asyncio

    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from prefect.settings import get_current_settings

    async def serve() -> None:
        home = Path(get_current_settings().home)
        home.mkdir(parents=True, exist_ok=True)  # noqa: ASYNC240
        with FileLock(home / "longmemgen.lock"), migrating:
            await provide_database_interface().create_db()
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        await server.serve([socket.socket(fileno=descriptor)])

    app = create_app(final=True)
    asyncio.run(serve())


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
