"""Import other people's datasets: LongMemEval, ShareGPT and UltraChat."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.chats import MAX_CHAT_BYTES, TURN_FIELDS, Malformed, Unusable, read_chat
from longmemgen.formats.files import Readable, read_records
from longmemgen.formats.longmemeval import read_instances
from longmemgen.ingest.batch import Batch
from longmemgen.ingest.instances import Only, add_instance
from longmemgen.ingest.sources import Source

Pool = Literal["sharegpt", "ultrachat"]
Tick = Callable[[], None]

SHAREGPT_WARNING = (
    "ShareGPT holds real people's chats, and its rights are unclear. Chats with an e-mail address, a phone "
    "number or a secret are left out, but names and other personal details are not. Check that you may use "
    "and share it."
)
_PATIENCE = 100  # records in no known form before a file is taken to be of another kind


def add_longmemeval(batch: Batch, source: Source, only: Only | None, limit: int | None, tick: Tick) -> int:
    """Stage the first `limit` questions with their histories. Returns how many were read."""
    name = f"{source.name} at {source.revision}" if source.revision else source.name
    instances = (each for file in source.data_files() for each in read_instances(file))
    count = 0
    with batch.report.crediting("longmemeval", source.name, source.revision):
        for instance in islice(instances, limit):
            add_instance(batch, instance, name, only)
            count += 1
            tick()
    return count


def add_chats(batch: Batch, source: Source, pool: Pool, limit: int | None, tick: Tick) -> int:
    """Stage the first `limit` usable chats. Those that the workspace holds count, so a rerun adds none."""
    kept = (None for file in source.data_files() for _ in _usable(batch, file, pool, tick))
    with batch.report.crediting(pool, source.name, source.revision):
        return sum(1 for _ in islice(kept, limit))


def _usable(batch: Batch, file: Readable, pool: Pool, tick: Tick) -> Iterator[None]:
    complaint, understood = f"{file} holds no chats", False
    for number, (place, record) in enumerate(read_records(file, max_bytes=MAX_CHAT_BYTES), 1):
        tick()
        try:
            chat = read_chat(record)
        except Unusable as reason:
            batch.report.skip(str(reason), place)
            understood |= not isinstance(reason, Malformed)
            if number == 1:
                complaint = f"{place}: {reason}; it has {', '.join(record)[:200] or 'no fields'}"
            if not understood and number >= _PATIENCE:
                break
            continue
        understood = True
        name = chat.id and f"{pool}_{chat.id.removeprefix(f'{pool}_')}"
        before = batch.report.filler[pool]
        kept = batch.add_filler(name, pool, chat.turns, place)
        if batch.report.filler[pool] > before:
            batch.report.repaired.update(chat.repairs)
        if kept:
            yield None
    if not understood:
        hint = " For that file, use `import longmemeval`." if "haystack_" in complaint else ""
        raise BadInput(
            f"{complaint}. Give records with a list of turns under {', '.join(TURN_FIELDS[:3])}.{hint}"
        )
