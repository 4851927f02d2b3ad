"""A review server in a process of its own, and workspaces to review."""

import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime

from longmemgen.corpus.decisions import Reviewer
from longmemgen.corpus.records import Question, Session, Turn
from tests.support.cli import COMMAND
from tests.support.corpus import add


def chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@dataclass
class Server:
    url: str
    process: subprocess.Popen


@contextmanager
def serving(workspace, *args):
    command = [*COMMAND, "review", "serve", "--port", "0", "--workspace", workspace.root, *args]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process.stdout.readline().split()[-1], process)
        finally:
            process.kill()


def add_imported(store, question_id, session_id="answer_tank_1"):
    """A question with one evidence session, as `import longmemeval` leaves them."""
    question = Question(
        id=question_id,
        origin="imported",
        type="single-session-user",
        text="How big is my fish tank?",
        free_answer="20 gallons",
        asked=date(2023, 5, 30),
    )
    session = Session(
        id=f"{question_id}/{session_id}",
        question_id=question_id,
        imported_id=session_id,
        imported_date=datetime(2023, 5, 20, 9, 30),
        turns=[
            Turn(role="user", content="Which plants suit a 20-gallon tank?\r\n", has_answer=True),
            Turn(role="assistant", content="Java fern is hard to kill."),
            Turn(role="user", content="The tank is by a window.", has_answer=True),
        ],
    )
    for record in (question, session):
        add(store, record, Reviewer(name="import", kind="check"))
    return question, session
