import pytest

from tests.support.batch import answer_folder
from tests.support.chat_server import ChatServer
from tests.support.generation import arguments, configured, corpus_hash, fingerprint
from tests.support.writer import write


@pytest.mark.parametrize(("sessions", "more"), [("whole", ()), ("turns", ()), ("whole", ("--lives", 1))])
def test_batch_files_give_a_servers_corpus_in_about_the_round_trips_foretold(run, tmp_path, sessions, more):
    live, batched = (configured(tmp_path / name, generation=f'sessions = "{sessions}"') for name in "ab")
    with ChatServer(write) as server:
        assert run(*arguments(live, server, *more, questions=4)).code == 0
    command = arguments(batched, server, *more, "--batch", tmp_path / "files", "--json", questions=4)
    foretold, left, answered = run(*command, "--estimate").json["round_trips"], [], []
    while (result := run(*command)).code == 3:
        left.append(result.json["batch"]["round_trips"])
        answered += answer_folder(tmp_path / "files", write)
    assert (result.code, result.json["ready"]) == (0, 4)
    assert corpus_hash(batched) == corpus_hash(live)
    assert len(answered) == len(set(map(fingerprint, answered)))
    assert left[0] == foretold == pytest.approx(len(left), abs=1)
    assert left == sorted(left, reverse=True)


def test_flags_that_do_not_go_together_are_refused(run, tmp_path):
    order = ("generate", "--questions", 1, "--workspace", tmp_path)
    assert "needs --batch" in run(*order, "--batch-submit").err
    assert "Drop --dask" in run(*order, "--batch", tmp_path / "files", "--dask", "local").err
