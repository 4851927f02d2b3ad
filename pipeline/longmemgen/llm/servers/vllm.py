"""A pinned vLLM in an environment of its own, since its pins conflict with ours."""

import os
import subprocess

from longmemgen.corpus.errors import BadInput, LongmemgenError
from longmemgen.llm.servers.process import Launch, ServerOptions, check_free
from longmemgen.llm.servers.tools import Tools
from longmemgen.llm.settings import DEFAULT_MODEL

VERSION = "0.35.0"
# Generation needs less, and the model's full 128k would take 40 GB of cache for one request.
_DEFAULT_MODEL_CONTEXT = 32768


def prepare(options: ServerOptions, tools: Tools) -> Launch:
    if options.threads:
        raise BadInput("--threads is for --engine llama.cpp. Leave it out.")
    if not (gpus := count_gpus()):
        raise LongmemgenError(
            "vLLM needs an NVIDIA GPU, and none was found. Instead, serve a small model on the CPU with "
            "`longmemgen serve-model --engine llama.cpp` (`make local-model`), or give `generate` the "
            "--base-url and --model of any OpenAI-compatible server."
        )
    # The size must divide the number of attention heads, which a power of two up to 8 nearly always does.
    parallel = options.tensor_parallel_size or max(size for size in (1, 2, 4, 8) if size <= gpus)
    if parallel > gpus:
        raise BadInput(f"--tensor-parallel-size is {parallel}, but only {gpus} GPUs are visible. Lower it.")
    model, port = options.model or DEFAULT_MODEL, options.port or 8000
    check_free(options.host, port)
    flags = {
        "--host": options.host,
        "--port": port,
        "--tensor-parallel-size": parallel,
        "--max-model-len": options.context or (_DEFAULT_MODEL_CONTEXT if model == DEFAULT_MODEL else None),
        "--max-num-seqs": options.slots,
    }
    pairs = [str(part) for pair in flags.items() if pair[1] for part in pair]
    isolated = [str(tools.program("uv")), "tool", "run", "--from", f"vllm=={VERSION}"]
    command = [*isolated, "vllm", "serve", model, *pairs, "--enable-prefix-caching", *options.extra]
    return Launch(command, model, options.host, port, {"VLLM_NO_USAGE_STATS": "1"})


def count_gpus() -> int:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return 0
    found = sum(line.startswith("GPU ") for line in listing.stdout.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return found
    return min(found, sum(device.strip() not in ("", "-1") for device in visible.split(",")))
