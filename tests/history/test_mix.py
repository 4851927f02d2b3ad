"""Filler sources by name."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from longmemgen.corpus.errors import BadInput
from longmemgen.history.build import histories
from longmemgen.history.mix import parse_mix, turn_order
from longmemgen.history.settings import BuildSettings
from tests.support.building import add_chats, built, filler_of


@pytest.fixture
def named(workspace):
    add_chats(workspace, "wildchat", 30)
    add_chats(workspace, "support-desk", 30)
    return workspace


def sources(history):
    stems = (name.partition("_")[0] for name, _ in filler_of(history))
    return Counter(
        stem if stem in ("wildchat", "support-desk", "tasks", "knowledge") else "" for stem in stems
    )


def test_named_sources_get_their_shares_in_whichever_order_they_are_written(named, tmp_path):
    first = built(named, tmp_path / "h.json", sessions=40, mix="wildchat=50,support-desk=20,simulated=30")
    for counts in map(sources, first):
        shares = {"wildchat": 0.5, "support-desk": 0.2, "": 0.3}
        assert counts.keys() == shares.keys()
        assert all(abs(counts[name] - counts.total() * share) < 1 for name, share in shares.items())
    for mix in (
        "simulated = 30%, WildChat=50; support-desk=20",
        "wildchat=50 tasks=0 simulated=30 support-desk=20",
    ):
        assert built(named, tmp_path / "h.json", sessions=40, mix=mix) == first


def test_a_source_that_the_mix_does_not_name_is_not_drawn(named, tmp_path):
    used = {name for each in built(named, tmp_path / "h.json", sessions=40) for name in sources(each)}
    assert used == {"tasks", "knowledge", ""}


def test_the_usual_sources_by_name_give_the_manifest_of_their_three_numbers(run, workspace, tmp_path):
    flags = ("build", "--sessions", 20, "--out", tmp_path / "h.json", "--workspace", workspace.root, "--json")
    by_name = run(*flags, "--mix", "simulated=50,ultrachat=25,sharegpt=25").json
    assert by_name == run(*flags).json and by_name["settings"]["mix"] == [25, 25, 50]


def test_a_named_mix_from_the_build_table_is_repeated_from_its_manifest(run, named, tmp_path):
    config = named.root / "longmemgen.toml"
    plain = config.read_text()
    config.write_text(plain + "mix = { wildchat = 60, simulated = 40 }\n")
    flags = ("--out", tmp_path / "h.json", "--workspace", named.root, "--json")
    first = run("build", "--sessions", 20, *flags).json
    config.write_text(plain)
    assert set(first["mix"]) == {"wildchat", "simulated"}
    assert run("build", "--from-manifest", tmp_path / "h.json", *flags).json == first


def test_a_stand_in_with_a_share_of_its_own_gives_only_that(workspace, tmp_path):
    add_chats(workspace, "sharegpt", 2)
    with pytest.raises(BadInput, match="sharegpt filler runs out first: of its 2 sessions"):
        built(workspace, tmp_path / "h.json", sessions=12, mix="sharegpt=50,tasks=50")


@pytest.mark.parametrize(
    ("mix", "message"),
    [
        ("wildcat=50,simulated=50", "filler is knowledge, simulated, support-desk, tasks, wildchat"),
        ("wildchat=100", "`longmemgen import chats FILE --as wildchat`"),
        ("wildchat=50,simulated=40", "add up to 100"),
        ("wildchat=50,50", "add up to 100"),
        ("wildchat=150,simulated=-50", "add up to 100"),
        ("wildchat=50,Wildchat=50", "wildchat is there twice"),
        ("=50,simulated=50", "cannot name a source"),
    ],
)
def test_a_bad_mix_is_refused_with_the_fix(run, named, tmp_path, mix, message):
    done = run(
        "build", "--sessions", 50, "--mix", mix, "--out", tmp_path / "h.json", "--workspace", named.root
    )
    assert done.code == 2 and message in done.err


@given(st.sets(st.integers(1, 99), min_size=1, max_size=11))
def test_any_number_of_sources_stay_within_one_session_of_their_shares(cuts):
    edges = [0, *sorted(cuts), 100]
    mix = parse_mix({f"source{n}": edges[n + 1] - edges[n] for n in range(len(edges) - 1)})
    order = turn_order(tuple(mix.values()))
    for length in range(101):
        assert all(abs(order[:length].count(n) - length * p / 100) < 1 for n, p in enumerate(mix.values()))


def test_histories_without_a_file_are_the_lines_of_one(workspace, tmp_path):
    given = list(histories(workspace, BuildSettings.of(workspace, sessions=20)))
    assert list(map(json.loads, given)) == built(workspace, tmp_path / "h.json", sessions=20)
    assert all(each in (tmp_path / "h.json").read_bytes() for each in given)
