"""What filler gives away, what the conflict screen misses, and how the screen moves BM25.

With `--base-url URL --model NAME`, it only measures the model screen, on that server.
"""

import argparse
import asyncio
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import yaml

from longmemgen.audit.probes import run_probes, session_key
from longmemgen.corpus.records import Session, Turn
from longmemgen.corpus.workspace import Workspace
from longmemgen.formats.longmemeval import read_instances
from longmemgen.history import model_screen
from longmemgen.history.build import build
from longmemgen.history.plan import make_plan
from longmemgen.history.screen import BarredTopic, Screen
from longmemgen.history.settings import BuildSettings
from longmemgen.llm.client import open_client
from longmemgen.llm.embed import Embedder
from longmemgen.llm.model import Model
from longmemgen.llm.prompts import Prompts
from longmemgen.llm.settings import ClientSettings
from tests.benchmarks.bench_build import SOURCES
from tests.support.cli import run_process

BOUNDED = ("twin", "loosest", "rarity", "first", "last")
MAX_SCORE = 0.12
STYLES = ("in the question's words", "paraphrased", "only implied")
SMALL_TALK = [
    {"role": "user", "content": "Can you suggest a name for a board game night?"},
    {"role": "assistant", "content": "How about Dice and Slice?"},
]


def planted():
    """Yield a kind, a watch, and the turns of a session that conflicts with it."""
    for question, answer, fact, *conflicts in yaml.safe_load(
        Path(__file__).with_name("planted_conflicts.yaml").read_text()
    ):
        evidence = Session(id="evidence", turns=[Turn(role="user", content=fact, has_answer=True)])
        for style, said in zip(STYLES, conflicts, strict=True):
            turn = {"role": "user", "content": f"Any other ideas? {said}"}
            yield f"Written: {style}", BarredTopic.of(question, str(answer), [evidence]), [*SMALL_TALK, turn]
    if not SOURCES[0].is_file():
        return
    # One evidence session is withheld from the screen, and its labelled turns are planted in another chat.
    # The screen's weights were chosen on the questions at even places, so only the others count here.
    for each in list(read_instances(SOURCES[0]))[1::2]:
        update = each.question_type == "knowledge-update"
        if each.abstention or len(each.sessions) < 2 or not (update or each.question_type == "multi-session"):
            continue
        ordered = [
            turns for _, turns in sorted(zip(each.dates, each.sessions, strict=True), key=lambda x: x[0])
        ]
        for hidden in range(1 if update else len(ordered)):
            rest = [Session(id="evidence", turns=turns) for at, turns in enumerate(ordered) if at != hidden]
            if turns := [turn for turn in ordered[hidden] if turn.get("has_answer")]:
                kind = "Official: an older value" if update else "Official: one more item to count"
                yield kind, BarredTopic.of(each.question, each.answer, rest), [*SMALL_TALK, *turns]


def read(topic, turns, embedder):
    return next(Screen([topic], embedder).read([turns]))


def show_misses():
    missed, embedder = defaultdict(list), Embedder()
    for kind, topic, turns in planted():
        missed[kind].append([not read(topic, turns, each).conflicts.any() for each in (None, embedder)])
    print(f"{'Planted conflicts missed':<36}{'Planted':>8}{'Words':>8}{'Embeddings':>12}")
    for kind, rows in missed.items():
        words, embeddings = map(fmean, zip(*rows, strict=True))
        print(f"{kind:<36}{len(rows):>8}{words:>8.0%}{embeddings:>12.0%}", flush=True)


async def show_model_misses(flags, calls):
    """The model reads a planted session if it is on topic. In a build, it must also be among the closest."""
    missed, embedder = defaultdict(list), Embedder()
    async with open_client(ClientSettings.load(role="checker", **flags), calls) as client:
        model = Model(client, Prompts.load())
        for kind, topic, turns in planted():
            reading = read(topic, turns, embedder)
            found = reading.conflicts.any()
            if not found and (near := model_screen.closest(reading, 0).get(0)):
                found = await model_screen.bears_on(model, topic, near.statements) is not False
            missed[kind].append(not found)
    for kind, rows in missed.items():
        print(f"{kind:<36}{len(rows):>8}{fmean(rows):>8.0%} missed with the model")


def show_builds(workspace, out):
    print(
        f"{'S, by screen':<14}{'Excluded: median':>17}{'most':>7}{'BM25 recall_all@5':>19}{'on spaces':>11}"
    )
    for screen in ("exact", "words", "embeddings"):
        settings = BuildSettings(preset="s", screen=screen)
        plan = make_plan(workspace, settings, None, None)
        shares = [len(spec.needs.excluded) / len(plan.pool) for spec in plan.specs]
        build(workspace, out, settings)
        probes = run_probes(read_instances(out))
        recall = f"{probes['bm25'].score:>19.3f}{probes['bm25-spaces'].score:>11.3f}"
        print(f"{screen:<14}{median(shares):>17.1%}{max(shares):>7.1%}{recall}", flush=True)
    uses = Counter(session_key(turns) for each in read_instances(out) for turns in each.sessions)
    print(f"S uses {len(uses):,} of {len(plan.pool):,} sessions, none more than {max(uses.values())} times.")
    return probes


def show_probes(ours):
    official = run_probes(read_instances(SOURCES[1]), bm25=False)
    print(
        f"{'Probe':<10}{'Official S':>11}{'Our S':>8}{'Chance':>8}{'One evidence session':>22}{'Chance':>8}"
    )
    for name, probe in ours.items():
        if probe.single:
            several = f"{official[name].score:>11.1%}{probe.score:>8.1%}{probe.chance:>8.1%}"
            print(f"{name:<10}{several}{probe.single.score:>22.1%}{probe.single.chance:>8.1%}")
    print(f"Mean position: {official['position'].score:.2f} (official), {ours['position'].score:.2f} (ours).")
    failed = [name for name in BOUNDED if ours[name].score > MAX_SCORE]
    if failed or not 0.35 <= ours["position"].score <= 0.65:
        raise SystemExit(f"Missed: {', '.join(failed) or 'position'} gives the evidence away.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", action="append")
    parser.add_argument("--model")
    flags = vars(parser.parse_args())
    with TemporaryDirectory() as name:
        folder = Path(name)
        if flags["base_url"]:
            asyncio.run(show_model_misses(flags, folder / "calls.db"))
            return
        show_misses()
        if not all(source.is_file() for source in SOURCES):
            print(f"filler: the rest is skipped, since {SOURCES[0].parent} is missing")
            return
        imported = run_process("import", "longmemeval", *SOURCES, "--workspace", folder / "workspace")
        assert imported.code == 0, imported.err
        show_probes(show_builds(Workspace.open(folder / "workspace"), folder / "s.json"))


if __name__ == "__main__":
    main()
