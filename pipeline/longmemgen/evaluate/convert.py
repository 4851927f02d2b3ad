"""Write LoCoMo as a LongMemEval-format file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longmemgen.corpus.errors import BadInput
from longmemgen.formats.locomo import CATEGORIES, Faults, read_locomo
from longmemgen.formats.longmemeval_writer import write_instances


def convert_locomo(source: Path, out: Path) -> dict[str, Any]:
    faults, types = Faults(), Counter[str]()

    def counted() -> Iterator[dict[str, Any]]:
        for record in read_locomo(source, faults):
            types[record["question_type"]] += 1
            yield record
        if not types:
            raise BadInput(f"{source} holds no questions. Give a file like LoCoMo's locomo10.json.")

    write_instances(out, counted())
    by_type = {name: types[name] for name in CATEGORIES.values()}
    return {"questions": types.total(), "by_type": by_type, **vars(faults), "out": out}
