"""Write LoCoMo as a LongMemEval-format file."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.files import whole_or_absent
from longmemgen.formats.locomo import CATEGORIES, Faults, read_locomo

Records = Iterator[dict[str, Any]]


def convert_locomo(source: Path, out: Path) -> dict[str, Any]:
    write = _WRITERS.get(out.suffix.lower())
    if write is None:
        raise BadInput(f"{out} does not name a format. End it in .json, .jsonl or .parquet.")
    faults, types = Faults(), Counter[str]()

    def counted() -> Records:
        for record in read_locomo(source, faults):
            types[record["question_type"]] += 1
            yield record
        if not types:
            raise BadInput(f"{source} holds no questions. Give a file like LoCoMo's locomo10.json.")

    with whole_or_absent(out) as stream:
        write(counted(), stream)
    by_type = {name: types[name] for name in CATEGORIES.values()}
    return {"questions": types.total(), "by_type": by_type, **vars(faults), "out": out}


def _array(records: Records, stream: IO[bytes]) -> None:
    for number, record in enumerate(records):
        stream.write((b",\n" if number else b"[\n") + orjson.dumps(record))
    stream.write(b"\n]\n")


def _lines(records: Records, stream: IO[bytes]) -> None:
    stream.writelines(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def _parquet(records: Records, stream: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text = pa.string()
    turn = pa.struct({"role": text, "content": text, "has_answer": pa.bool_()})
    schema = pa.schema(
        dict.fromkeys(("question_id", "question_type", "question", "answer", "question_date"), text)
        | dict.fromkeys(("haystack_session_ids", "haystack_dates", "answer_session_ids"), pa.list_(text))
        | {"haystack_sessions": pa.list_(pa.list_(turn))}
    )
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        while batch := list(islice(records, 100)):
            writer.write_table(pa.Table.from_pylist(batch, schema))


_WRITERS = {".json": _array, ".jsonl": _lines, ".parquet": _parquet}
