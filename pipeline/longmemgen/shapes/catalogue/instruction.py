import re

from longmemgen.shapes.answers import GoldAnswer
from longmemgen.shapes.shape import Shape
from longmemgen.shapes.sketch import Query, Sketch, about, naming
from longmemgen.shapes.table import FactTable
from longmemgen.text.quantities import with_digits

_CLOSING_WORDS = ("Onward", "Anchor", "Marigold", "Over", "Lantern", "Basta", "Voila", "Compass", "Finito")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s", re.MULTILINE)


def follows(reply: str, rule: str) -> bool | None:
    """None for a rule that code cannot check."""
    rule, words = with_digits(rule).lower(), re.findall(r"[\w'’]+", reply.lower())
    if match := re.search(r"exactly (\d+) bullet", rule):
        return len(_BULLET.findall(reply)) == int(match[1])
    if match := re.search(r"(begin|end) with the word \W?(\w+)", rule):
        return (words[:1] if match[1] == "begin" else words[-1:]) == [match[2]]
    return None


class Instruction(Shape):
    """A reply that follows the standing instruction."""

    name = "instruction"
    type = "single-session-preference"
    subjects = ("a narrow topic on which the person may later ask an assistant for advice",)
    abstains = False

    def plan(self, sketch: Sketch) -> Query:
        word, other = sketch.rng.sample(_CLOSING_WORDS, 2)
        rules = [
            f"exactly {sketch.rng.choice((2, 6, 7))} bullet points",
            f"end with the word {word}",
            f"begin with the word {word}",
        ]
        note = (
            "the user tells the assistant how all its future answers on one narrow topic (the thing) "
            "must look"
        )
        fact = sketch.add(note, value=sketch.evenly(rules))
        sketch.add(f"{note}; a neighbouring topic", value=f"end with the word {other}")
        brief = (
            f"Ask for ordinary advice on the topic of {naming(sketch, [fact])}, with no hint of the "
            "instruction."
        )
        return self.query(brief, about([fact]))

    def answer(self, table: FactTable) -> GoldAnswer:
        fact = table.take(1)[-1]
        return GoldAnswer(f'A right reply follows the standing instruction: "{fact.statement}"', "rubric")

    def accepts(self, table: FactTable, reply: str) -> bool | None:
        return follows(reply, table.take(1)[-1].value)
