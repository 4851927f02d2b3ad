"""Whether a model can be served on this machine's GPUs, found out before its weights are downloaded."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from longmemgen.corpus.errors import BadInput
from longmemgen.llm.settings import DEFAULT_MODEL

_USABLE = 0.9  # of a GPU's memory, by vLLM's default
_OVERHEAD_GB = 2  # on each GPU, beside the weights
_WITH_CACHE = 1.3  # a model that is suggested has room for many requests too
# Open to all, and best first: gigabytes of weights, and attention heads.
_OPEN_MODELS = {
    "Qwen/Qwen2.5-72B-Instruct": (146, 64),
    "Qwen/Qwen2.5-72B-Instruct-AWQ": (42, 64),
    "Qwen/Qwen2.5-32B-Instruct-AWQ": (20, 40),
    "Qwen/Qwen2.5-14B-Instruct-AWQ": (10, 40),
    "Qwen/Qwen2.5-7B-Instruct-AWQ": (6, 28),
    "Qwen/Qwen2.5-3B-Instruct-AWQ": (3, 16),
}


@dataclass(frozen=True)
class ModelSize:
    """None is unknown, and is left for the engine to find out."""

    gigabytes: float | None = None
    heads: int | None = None


@dataclass(frozen=True)
class Gpus:
    count: int
    gigabytes: float | None  # of the smallest

    @classmethod
    def visible(cls) -> "Gpus":
        found = [line for line in _nvidia_smi("-L") if line.startswith("GPU ")]
        sizes = _nvidia_smi("--query-gpu=memory.total", "--format=csv,noheader,nounits")
        chosen = list(range(len(found)))
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            names = [name.strip() for name in visible.split(",") if name.strip() not in ("", "-1")]
            chosen = [
                number
                for number, line in enumerate(found)
                if any(name == str(number) if name.isdecimal() else name in line for name in names)
            ] or chosen[: len(names)]  # slices of one GPU have ids of their own
        mebibytes = [int(size) for at, size in enumerate(sizes) if at in chosen and size.strip().isdecimal()]
        return cls(len(chosen), min(mebibytes) * 2**20 / 1e9 if mebibytes else None)

    def parallelism(self, heads: int | None) -> int:
        """The most GPUs that divide the heads. Layer widths must divide too, so it is a power of two."""
        return max(size for size in (1, 2, 4, 8) if size <= self.count and (heads or 8) % size == 0)

    def hold(self, gigabytes: float, parallel: int) -> bool:
        return self.gigabytes is None or gigabytes <= parallel * (_USABLE * self.gigabytes - _OVERHEAD_GB)

    def advice(self) -> str:
        for name, (gigabytes, heads) in _OPEN_MODELS.items():
            if self.gigabytes and self.hold(_WITH_CACHE * gigabytes, self.parallelism(heads)):
                return f'One that fits and is open to all: make serve-vllm ARGS="--model {name}"'
        return "Name another with --model, or serve a small one on the CPU with `make local-model`."


def choose_parallelism(
    model: str, gpus: Gpus, wanted: int | None, *, check_memory: bool, tell: Callable[[str], None]
) -> int:
    """Raises BadInput, naming a model that fits, if this one cannot be fetched or served."""

    def fitted(size: ModelSize) -> int:
        parallel = wanted or gpus.parallelism(size.heads)
        if size.heads and size.heads % parallel:
            raise BadInput(
                f"{model} has {size.heads} attention heads, which {parallel} GPUs cannot share. "
                f"Set --tensor-parallel-size to {gpus.parallelism(size.heads)}, or leave it out."
            )
        if check_memory and size.gigabytes and not gpus.hold(size.gigabytes, parallel):
            raise BadInput(
                f"{model} has {size.gigabytes:.0f} GB of weights, too much for {parallel} "
                f"GPU{'s' * (parallel > 1)} of {gpus.gigabytes:.0f} GB. {gpus.advice()}"
            )
        return parallel

    if model == DEFAULT_MODEL:
        fitted(ModelSize(141, 64))  # so that nobody asks for access to a model that they cannot run
    return fitted(_size_of(model, gpus, tell))


def _size_of(model: str, gpus: Gpus, tell: Callable[[str], None]) -> ModelSize:
    import httpx2
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        if (folder := Path(model).expanduser()).exists():
            config = json.loads((folder / "config.json").read_bytes())
            size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
        else:
            config = json.loads(Path(hf_hub_download(model, "config.json")).read_bytes())
            try:
                index = Path(hf_hub_download(model, "model.safetensors.index.json"))
                size = json.loads(index.read_bytes())["metadata"]["total_size"]
            except errors.RemoteEntryNotFoundError:
                size = get_hf_file_metadata(hf_hub_url(model, "model.safetensors")).size or 0
    except errors.GatedRepoError:
        raise BadInput(
            f"{model} is gated. Ask for access at https://huggingface.co/{model}, then run `hf auth login` "
            f"or set HF_TOKEN. {gpus.advice()}"
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise BadInput(
            f"{model!r} is neither a folder nor a model on the Hub that you may read. {gpus.advice()}"
        ) from None
    except (OSError, ValueError, KeyError, httpx2.HTTPError):
        tell(f"The size of {model} could not be read, so whether it fits was not checked.")
        return ModelSize()
    halved = "float32" in (config.get("dtype"), config.get("torch_dtype"))  # vLLM loads those in 16 bits
    return ModelSize(size / 1e9 / (1 + halved), config.get("text_config", config).get("num_attention_heads"))


def _nvidia_smi(*flags: str) -> list[str]:
    try:
        done = subprocess.run(["nvidia-smi", *flags], capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.splitlines()
