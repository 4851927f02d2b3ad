"""A model's files from the Hugging Face Hub, or from its cache when the Hub cannot be reached."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from longmemgen.corpus.errors import LongmemgenError

_QUANTISATIONS = ("Q4_0", "Q4_K_M", "Q8_0")


class NotOnHub(LongmemgenError):
    pass


def download_gguf(repository: str, tell: Callable[[str], None]) -> Path:
    tell(f"Looking for a GGUF in {repository}...")
    for name in _QUANTISATIONS:
        # llama.cpp finds the other parts of a split file from the first.
        patterns = [f"*{spelling}{end}.gguf" for spelling in (name, name.lower()) for end in ("", "-0*")]
        folder = _download(repository, patterns)
        if found := sorted(
            f for pattern in patterns for f in folder.rglob(pattern) if "mmproj" not in f.name
        ):
            return found[0]
    raise NotOnHub(f"{repository} has no GGUF in {', '.join(_QUANTISATIONS)}.")


def download_weights(repository: str) -> Path:
    folder = _download(repository, ["*.safetensors", "*.json", "*.jinja", "tokenizer.model"])
    if not any(folder.glob("*.safetensors")):
        raise NotOnHub(
            f"{repository} has neither safetensors nor a GGUF in {', '.join(_QUANTISATIONS)}. "
            "Download a GGUF file and give --model its path."
        )
    return folder


def _download(repository: str, patterns: list[str]) -> Path:
    import httpx2
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=patterns))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        with suppress(OSError, ValueError):
            return Path(snapshot_download(repository, allow_patterns=patterns, local_files_only=True))
        raise NotOnHub(
            f"{repository} cannot be downloaded ({str(error).strip().splitlines()[0][:200]}). Check the name "
            "and the network, set HF_TOKEN for a gated model, or give --model a GGUF file."
        ) from None
