"""The wide space that people and chats are drawn from."""

from functools import cache
from random import Random

import yaml

from longmemgen.corpus.workspace import shipped


@cache
def _lists() -> dict[str, list[str]]:
    lists = yaml.safe_load((shipped("prompts") / "cues.yaml").read_bytes())
    return {name: [cue.strip() for cue in text.split(";")] for name, text in lists.items()}


def cue(name: str, rng: Random) -> str:
    return rng.choice(_lists()[name])


def traits(rng: Random) -> str:
    job, place, household, means = (cue(name, rng) for name in ("jobs", "places", "households", "means"))
    ages = (61, 79) if "retired" in job else (20, 30) if "student" in job or "apprentice" in job else (26, 62)
    who = f"{rng.choice(('woman', 'man'))} of {rng.randint(*ages)}"
    return f"a {who} in {place}, by occupation {job}, who {household} and {means}"
