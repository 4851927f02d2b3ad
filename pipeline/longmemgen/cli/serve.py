"""`serve-model`."""

import shlex
import signal
from typing import Annotated, Literal

import typer

from longmemgen.cli.common import note, say

app = typer.Typer()


@app.command("serve-model")
def serve_model(
    engine: Annotated[
        Literal["vllm", "llama.cpp"],
        typer.Option(case_sensitive=False, help="vllm for NVIDIA GPUs, llama.cpp for a CPU."),
    ] = "vllm",
    model: Annotated[
        str | None,
        typer.Option(
            help="A Hub name, a folder or a GGUF file. Default: Llama 3.3 70B, or SmolLM3-3B on a CPU."
        ),
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8000, or 8080 on a CPU.")
    ] = None,
    context: Annotated[int | None, typer.Option(min=256, help="The context's length in tokens.")] = None,
    slots: Annotated[int | None, typer.Option(min=1, help="Requests served at once.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="For llama.cpp. Default: one a core.")] = None,
    tensor_parallel_size: Annotated[
        int | None, typer.Option(min=1, help="For vLLM: GPUs to split the model over. Default: up to 8.")
    ] = None,
    extra: Annotated[
        list[str] | None, typer.Argument(metavar="[-- FLAGS]", help="Passed on to the engine.")
    ] = None,
) -> None:
    """Set up a model server and run it until Ctrl-C."""
    from longmemgen.llm.servers import llamacpp, vllm
    from longmemgen.llm.servers.process import ServerOptions, serve
    from longmemgen.llm.servers.tools import Tools

    options = ServerOptions(
        model, host, port, context, slots, threads, tensor_parallel_size, tuple(extra or ())
    )
    launch = (vllm if engine == "vllm" else llamacpp).prepare(options, Tools(note))

    def ready() -> None:
        flags = shlex.join(["--base-url", f"{launch.origin}/v1", "--model", launch.model])
        say(f"Ready. In another terminal:\n  longmemgen generate --questions 14 --fillers 0 {flags}")

    note(f"Starting {shlex.join(launch.command)}\nIts log is {launch.log}")
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        serve(launch, ready)
    except KeyboardInterrupt:
        note("The server has stopped.")
    finally:
        signal.signal(signal.SIGTERM, before)
