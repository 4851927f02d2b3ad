"""Score keys against a query, by BM25 or by embeddings. A key that recurs is processed once."""

import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from longmemgen.corpus.errors import LongmemgenError

Scores = NDArray[np.float32]
Search = Callable[[str], Scores]

_WORD = re.compile(r"\w+")
_ASCII_WORDS = {code: chr(code).lower() if _WORD.match(chr(code)) else " " for code in range(128)}
_BATCH = 32
_MOST_CHARACTERS = 8_000  # well within the 8,192 tokens of hosted embedding models


class Ranker(Protocol):
    def index(self, keys: Sequence[str]) -> Search: ...


class _Terms(dict[str, bytes]):
    """Numbers each word by its stem, from 1, as bytes to be joined. Stop words and lone letters get none."""

    def __init__(self) -> None:
        import Stemmer
        from bm25s.stopwords import STOPWORDS_EN

        super().__init__(dict.fromkeys(STOPWORDS_EN, b""))
        self._stem = Stemmer.Stemmer("english", 0).stemWord
        self.stems: dict[str, int] = {}

    def __missing__(self, word: str) -> bytes:
        number = self.stems.setdefault(self._stem(word), len(self.stems) + 1)
        packed = self[word] = number.to_bytes(4, "little") if len(word) > 1 else b""
        return packed


class BM25Ranker:
    """bm25s, with the scores that its own tokenizer and English stemmer would give."""

    def __init__(self) -> None:
        self._terms = _Terms()
        self._numbered = lru_cache(maxsize=200_000)(self._number)

    def _number(self, text: str) -> NDArray[np.int32]:
        # Splitting ASCII this way is four times as fast as the pattern.
        words = text.translate(_ASCII_WORDS).split() if text.isascii() else _WORD.findall(text.lower())
        # The two blanks have no number; they make the result a tuple however few the words are.
        return np.frombuffer(b"".join(itemgetter("", "", *words)(self._terms)), "<i4")

    def index(self, keys: Sequence[str]) -> Search:
        documents = [self._numbered(key) for key in keys]
        terms = np.concatenate(documents)
        bounds = np.cumsum([0, *map(len, documents)]).tolist()
        whole: list[tuple[NDArray[np.int32], Any]] = []
        asked = 0

        def search(query: str) -> Scores:
            nonlocal asked
            asked += 1
            wanted = self._numbered(query)
            wanted = wanted[np.isin(wanted, terms)]
            if not len(wanted):
                return np.zeros(len(keys), np.float32)
            # Most histories get one question, which needs only its own terms indexed.
            if asked > 1 and not whole:
                whole.append(self._build(terms, bounds, np.unique(terms)))
            numbers, index = whole[0] if whole else self._build(terms, bounds, np.unique(wanted))
            return np.asarray(index.get_scores_from_ids(numbers[wanted]))

        return search

    def _build(
        self, terms: NDArray[np.int32], bounds: list[int], kept: NDArray[np.int32]
    ) -> tuple[NDArray[np.int32], Any]:
        """Index the `kept` terms. The others all become term 0, so that every key keeps its length."""
        import bm25s

        numbers = np.zeros(len(self._terms.stems) + 1, np.int32)
        numbers[kept] = np.arange(1, len(kept) + 1)
        flat = numbers[terms].tolist()
        index = bm25s.BM25()
        documents = [flat[start:end] for start, end in pairwise(bounds)]
        index.scores = index.build_index_from_ids(list(range(len(kept) + 1)), documents, show_progress=False)
        return numbers, index


class DenseRanker:
    """Cosine similarity. `embed` gives unit vectors, and keeps those it has made."""

    def __init__(self, embed: Callable[[Sequence[str]], NDArray[np.float32]]) -> None:
        self._embed = embed

    def index(self, keys: Sequence[str]) -> Search:
        vectors = self._embed(keys)
        return lambda query: vectors @ self._embed([query])[0]


class EmbeddingsEndpoint:
    """An OpenAI-compatible `/embeddings` route."""

    def __init__(self, url: str, model: str) -> None:
        import openai

        self._url, self._model = url.rstrip("/").removesuffix("/embeddings"), model
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._client = openai.OpenAI(base_url=self._url, api_key=self._key or "none", max_retries=4)
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            self._vectors.update(zip(batch, self._fetch(batch), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def _fetch(self, texts: Sequence[str]) -> NDArray[np.float32]:
        import openai

        inputs = [text[:_MOST_CHARACTERS] if text.strip() else "(empty)" for text in texts]
        try:
            data = self._client.embeddings.create(
                model=self._model, input=inputs, encoding_format="float"
            ).data
            vectors = np.array([each.embedding for each in sorted(data, key=lambda e: e.index)], np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
                raise ValueError(f"the reply does not hold {len(texts)} vectors")
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            cause = str(error).replace(self._key, "[key]") if self._key else str(error)
            raise LongmemgenError(
                f"{self._url} gave no embeddings for {self._model!r} ({cause[:300]}). "
                "Check --embeddings-url, --embedder and OPENAI_API_KEY, then run the same command to go on."
            ) from None
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))
