"""A made-up person's recent life, as it bears on one attribute."""

from longmemgen.corpus.hashing import seed_from
from longmemgen.corpus.ontology import Attribute
from longmemgen.corpus.records import Background
from longmemgen.generate.settings import GenerationSettings
from longmemgen.llm.model import Ask, Model

PROMPT = "background"


def token_limit(words: int) -> int:
    """Room for a reply of about `words` words from a model that counts badly."""
    return 3 * words + 100


async def write_background(
    background_id: str, attribute: Attribute, settings: GenerationSettings, model: Model
) -> Background:
    seed, words = seed_from(background_id), settings.background_words
    values = {"attribute": attribute, "words": words, "seed": seed}
    text = await model.say(Ask(PROMPT, "background", values, seed, token_limit(words), 0.7))
    return Background(id=background_id, attribute=attribute.path, text=text)
