"""Token counts, by any Hugging Face tokenizer."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from longmemgen.corpus.errors import BadInput
from longmemgen.llm.hub import model_file

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

# It has Llama 3's vocabulary and, unlike Meta's own repositories, no gate.
DEFAULT_TOKENIZER = "HuggingFaceTB/SmolLM3-3B"
_BATCH = 256


@cache
def load_tokenizer(name: str = DEFAULT_TOKENIZER) -> "CompiledTokenizer":
    """Load a Hub model's tokenizer, a folder's, or a `tokenizer.json`. It neither pads nor truncates."""
    from tokenizers import Tokenizer

    path = Path(name) if Path(name).is_file() else model_file(name, "tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(path)
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer.compile()
    except Exception as error:  # the library raises no narrower type for a malformed file
        raise BadInput(f"{path} is not a tokenizer ({error}). Name a Hugging Face tokenizer.json.") from None


def count_tokens(texts: Iterable[str], tokenizer: str = DEFAULT_TOKENIZER) -> list[int]:
    """Count each text's tokens, without start and end markers."""
    counts: list[int] = []
    rest = iter(texts)
    while batch := list(islice(rest, _BATCH)):
        counts += map(len, load_tokenizer(tokenizer).encode_batch(batch, add_special_tokens=False))
    return counts
