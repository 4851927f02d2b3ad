"""A made-up person's life, as it bears on one attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.lives import Life
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background
from longmemgen.generate.cues import traits
from longmemgen.generate.jobs import Drafted, Job, Outcome, token_limit
from longmemgen.llm.model import Ask, Model

PROMPT = "background"
WORDS_IN_A_LIFE = 80  # the profile has said the rest


@dataclass(frozen=True)
class BackgroundJob(Job):
    stage = "backgrounds"
    attribute: Attribute
    life: Life | None = None
    avoid: Sequence[str] = ()

    def ask(self) -> Ask:
        seed, words = seed_from(self.name), self.settings.background_words
        words = min(words, WORDS_IN_A_LIFE) if self.life else words
        values = {
            "attribute": self.attribute,
            "words": words,
            "seed": seed,
            "traits": traits(Random(self.name)),
        }
        values |= {"life": self.life, "avoid": self.avoid}
        return Ask(PROMPT, "background", values, seed, token_limit(words), 0.7)

    async def write(self, model: Model) -> Outcome:
        text = await model.say(self.ask())
        return [Drafted(Background(id=self.name, attribute=self.attribute.path, text=text))]
