"""Answer batch files as a provider would, with a scripted model."""

import json
import random

from tests.support.chat_server import Http, completion


def request_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def result_line(line, reply):
    """`reply` is what a `ChatServer`'s reply function returns."""
    if isinstance(reply, Http):
        response = {"status_code": reply.status, "request_id": "req", "body": json.loads(reply.body)}
    else:
        response = {"status_code": 200, "request_id": "req", "body": completion(line["body"], reply)}
    return json.dumps(
        {"id": "batch_req", "custom_id": line["custom_id"], "response": response, "error": None}
    )


def answer_folder(folder, model):
    """Write results, in another order, for each request file that has none. Gives the bodies answered."""
    bodies = []
    for path in sorted(folder.glob("requests-*.jsonl")):
        results = path.with_name(path.name.replace("requests", "results"))
        if not results.exists():
            lines = request_lines(path)
            random.Random(0).shuffle(lines)
            results.write_text("".join(f"{result_line(line, model(line['body']))}\n" for line in lines))
            bodies += [line["body"] for line in lines]
    return bodies
