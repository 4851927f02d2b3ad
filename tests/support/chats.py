"""Made-up chats and LongMemEval records, and ways to look at what an import did."""

import json

from longmemgen.corpus.filler import part_paths, read_part
from longmemgen.corpus.workspace import Workspace
from tests.support.corpus import make_turns


def messages(seed, rounds=2):
    return [{"role": turn.role, "content": turn.content} for turn in make_turns(str(seed), rounds)]


def sharegpt(seed, **fields):
    names = {"user": "human", "assistant": "gpt"}
    turns = [{"from": names[turn["role"]], "value": turn["content"]} for turn in messages(seed)]
    return {"id": f"chat{seed}", "conversations": turns, **fields}


def instance(name, filler=("sharegpt_a_0", "ultrachat_7", "0a1b2c3d_1"), day="2023/05/20 (Sat)", **fields):
    evidence = [{**turn, "has_answer": at == 0} for at, turn in enumerate(messages(name))]
    ids = [*filler, f"answer_{name}_1"]
    return {
        "question_id": name,
        "question_type": "single-session-user",
        "question": f"What is my {name} called?",
        "answer": "Rex",
        "question_date": f"{day} 23:00",
        "haystack_session_ids": ids,
        "haystack_dates": [f"{day} 08:{minute:02}" for minute in range(len(ids))],
        "haystack_sessions": [*map(messages, filler), evidence],
        "answer_session_ids": ids[-1:],
        **fields,
    }


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lines(records) if path.suffix == ".jsonl" else json.dumps(records).encode())
    return path


def imported(root):
    return [row for path in part_paths(Workspace(root)) for row in read_part(path)]


def tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()
    }
