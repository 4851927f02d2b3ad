"""mem0's open-source `Memory`, with a Qdrant store on disk for each history."""

import os
import shutil
from importlib.metadata import version
from typing import Any

from longmemgen.evaluate.protocol import Memory, Question, Resources, Session
from longmemgen.evaluate.systems.adapters import date_note, messages_of


class Mem0:
    version = version("mem0ai")

    def __init__(
        self,
        resources: Resources,
        top_k: int = 200,
        threshold: float = 0.1,
        infer: bool = True,
        max_tokens: int = 2000,
        instructions: str = "",
    ) -> None:
        if os.environ.get("OPENROUTER_API_KEY"):
            raise ValueError(
                "with OPENROUTER_API_KEY set, mem0 ignores the server that it is given; unset it"
            )
        os.environ["MEM0_TELEMETRY"] = "False"
        os.environ.setdefault("MEM0_DIR", str(resources.folder / "mem0"))
        import mem0
        import openai

        self._library, self._resources = mem0, resources
        self._search, self._infer = {"top_k": top_k, "threshold": threshold}, infer
        self._max_tokens, self._instructions = max_tokens, instructions
        self._client = openai.OpenAI(base_url=resources.base_url, api_key=resources.api_key)
        self._dimensions = 0
        self._memory: Any = None

    def reset(self, user: str) -> None:
        self.close()
        shutil.rmtree(self._resources.folder / user, ignore_errors=True)
        self._open(user)

    def resume(self, user: str) -> bool:
        self.close()
        if not (self._resources.folder / user / "history.db").is_file():
            return False
        self._open(user)
        return True

    def _open(self, user: str) -> None:
        given, folder = self._resources, self._resources.folder / user
        folder.mkdir(parents=True, exist_ok=True)
        if not self._dimensions:
            probe = self._client.embeddings.create(
                model=given.embedder, input=["size"], encoding_format="float"
            )
            self._dimensions = len(probe.data[0].embedding)
        server = {"openai_base_url": given.base_url, "api_key": given.api_key}
        store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": self._dimensions}
        config = {
            "llm": {
                "provider": "openai",
                "config": {**server, "model": given.model, "max_tokens": self._max_tokens},
            },
            "embedder": {"provider": "openai", "config": {**server, "model": given.embedder}},
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": str(folder / "history.db"),
        }
        self._user, self._memory = user, self._library.Memory.from_config(config)
        self._memory.llm.client.timeout = None  # --timeout decides; its own would pay for a slow call again

    def add(self, session: Session) -> None:
        if messages := messages_of(session):
            # The open-source `add` refuses a timestamp, and its prompt gives today as the Observation Date.
            dated = f"The Observation Date and Current Date above are wrong. {date_note(session.date)}"
            self._memory.add(
                messages,
                user_id=self._user,
                metadata={"session": session.id, "created_at": session.date.isoformat()},
                infer=self._infer,
                prompt=f"{dated}\n{self._instructions}".strip(),
            )

    def recall(self, question: Question) -> list[Memory]:
        found = self._memory.search(question.text, filters={"user_id": self._user}, **self._search)
        return [Memory(each["memory"], each["metadata"]["session"]) for each in found["results"]]

    def close(self) -> None:
        if self._memory:
            self._memory.vector_store.client.close()
            self._memory.close()
            self._memory = None
