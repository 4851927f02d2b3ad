"""Version 0.2.0 (ca556cb) wrote `v3_life.tar.xz`, with a scripted model. Never write it again."""

import json
import shutil
from pathlib import Path

from longmemgen.corpus.ready import cases
from longmemgen.corpus.workspace import Workspace
from longmemgen.generate.order import Order
from longmemgen.shapes.derive import gold_answer
from tests.support.lives import generate


def test_a_life_of_all_four_families_keeps_its_gold_and_can_grow(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("v3_life.tar.xz"), tmp_path, filter="data")
    workspace, was = Workspace.open(tmp_path / "life"), json.loads((tmp_path / "gold.json").read_text())

    def gold():
        with workspace.store() as store:
            ready = (case.question.record for case in cases(store) if case.ready)
            return {question.id: gold_answer(question) for question in ready}

    assert gold() == was
    assert generate(workspace, Order(20, 4, 0, "auto", 0, 1))[0].ready == 20
    assert gold().items() >= was.items()
