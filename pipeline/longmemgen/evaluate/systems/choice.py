"""Make the memory system that a run names: a baseline, or the user's own."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from longmemgen.corpus.errors import BadInput
from longmemgen.evaluate.options import IndexOptions
from longmemgen.evaluate.protocol import MemorySystem
from longmemgen.evaluate.records import Setup
from longmemgen.evaluate.systems.baselines import ClosedBook, FullContext
from longmemgen.evaluate.systems.plugins import checked_system, load_system

if TYPE_CHECKING:
    from longmemgen.evaluate.models import ModelChoice
    from longmemgen.evaluate.systems.notes import NoteTaker
    from longmemgen.evaluate.systems.rankers import Ranker

_PLAIN: dict[str, Callable[[], MemorySystem]] = {
    "closed-book": ClosedBook,
    "full": FullContext,
    "oracle": FullContext,  # it is shown the evidence alone
}


@dataclass(frozen=True)
class SystemChoice:
    name: str
    index: IndexOptions = field(default_factory=IndexOptions)
    model: "ModelChoice | None" = None  # for the index's notes
    given: MemorySystem | None = None  # the caller's own object, which `name` only labels

    @classmethod
    def of(cls, system: MemorySystem | str, label: str | None = None) -> "SystemChoice":
        if isinstance(system, str):
            return cls(system)
        label = label or f"{type(system).__module__}:{type(system).__qualname__}"
        if isinstance(system, type):
            raise BadInput(f"{system.__name__} is a class. Give an object of it: {system.__name__}().")
        if cls(label).built_in:
            raise BadInput(f"{label!r} is the name of a baseline. Give your system another.")
        return cls(label, given=checked_system(system, label))

    def __post_init__(self) -> None:
        index = self.index
        if self.name != "index" and index != IndexOptions():
            raise BadInput(f"The options of the index baseline do not apply to {self.name}. Leave them out.")
        if index.retriever != "dense" and (index.embedder or index.embeddings_url):
            raise BadInput("--embedder and --embeddings-url are for dense retrieval. Add --retriever dense.")
        if index.embeddings_url and not index.embedder:
            raise BadInput("--embeddings-url needs the name of the server's model. Give it with --embedder.")

    @property
    def built_in(self) -> bool:
        return self.name == "index" or self.name in _PLAIN

    def setup(self) -> Setup:
        if self.name != "index":
            return {"system": self.name}
        setup: Setup = {"system": self.index.label}
        if self.index.retriever == "dense":
            setup["embedder"] = _embedder(self.index)
        if self.model:
            from longmemgen.evaluate.systems.notes import PROMPTS

            setup["index_model"] = self.model.name
            setup["index_prompt"] = self.model.prompts.fingerprint(*PROMPTS)
        return setup


def make_system(name: str) -> MemorySystem:
    """The system of that name, with no options."""
    if name == "index":
        from longmemgen.evaluate.systems.index import IndexMemory

        return IndexMemory(IndexOptions(), _ranker(IndexOptions()))
    return _PLAIN[name]() if name in _PLAIN else load_system(name)


@contextmanager
def open_system(
    choice: SystemChoice, runner: asyncio.Runner, calls: Path
) -> Iterator[tuple[MemorySystem, "NoteTaker | None"]]:
    if choice.name != "index":
        yield make_system(choice.name) if choice.given is None else choice.given, None
        return
    from longmemgen.evaluate.systems.index import IndexMemory

    stack, note_taker = AsyncExitStack(), None
    try:
        if choice.model:
            from longmemgen.evaluate.systems.notes import NoteTaker

            note_taker = NoteTaker(runner.run(stack.enter_async_context(choice.model.connect(calls))))
        yield IndexMemory(choice.index, _ranker(choice.index), note_taker), note_taker
    finally:
        runner.run(stack.aclose())


def _ranker(options: IndexOptions) -> "Ranker":
    from longmemgen.evaluate.systems.rankers import BM25Ranker, DenseRanker, EmbeddingsEndpoint

    if options.retriever == "bm25":
        return BM25Ranker()
    if options.embeddings_url:
        return DenseRanker(EmbeddingsEndpoint(options.embeddings_url, _embedder(options)).embed)
    from longmemgen.llm.embed import Embedder

    return DenseRanker(Embedder(_embedder(options)).embed)


def _embedder(options: IndexOptions) -> str:
    from longmemgen.llm.embed import DEFAULT_EMBEDDER

    return options.embedder or DEFAULT_EMBEDDER
