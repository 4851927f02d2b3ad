"""What the joined shapes share."""

from collections.abc import Sequence

from longmemgen.corpus.records import Fact, QuestionType
from longmemgen.shapes.answers import GoldAnswer, value_of
from longmemgen.shapes.shape import Shape
from longmemgen.shapes.table import FactTable, NotDerivable


class Pointing(Shape):
    """Its plan has pointers, and like chats of which they single one out. The detail is drawn later."""

    type: QuestionType = "multi-session"
    abstains = False
    guide = (
        "The requests for help are like chats, of which a later question means just one. So each asks the "
        "assistant, in everyday words, to settle the very same point, whose answer will be a name, a figure "
        "or a short wording. Each has a circumstance of its own that must lead to quite another answer, and "
        "that the other facts do not suggest. None hints at an answer. Any two events are easy to tell apart."
    )

    def pointed(self, table: FactTable) -> tuple[Sequence[Fact], Fact]:
        """The pointers, the decisive one first, and the fact that opens their chat. Raises NotDerivable."""
        raise NotImplementedError

    def how_to_name(self, table: FactTable) -> str:
        """Tells the model that words the question how to refer to the chat."""
        raise NotImplementedError

    def answer(self, table: FactTable) -> GoldAnswer:
        *_, chat, detail = self.evidence(table)
        if detail.told != chat.told:
            raise NotDerivable("the facts now point to another chat than the one that is quoted")
        return value_of(detail)

    def evidence(self, table: FactTable) -> Sequence[Fact]:
        pointers, chat = self.pointed(table)
        return [*pointers, chat, *table.take(1, 1, "quotes")]

    def needed(self, table: FactTable) -> Sequence[Fact]:
        return self.pointed(table)[0][:1]


def the_one(chats: Sequence[Fact], among: Sequence[Fact]) -> Fact:
    if len(chats) != 1 or len(among) < 2:
        raise NotDerivable("the pointer must single out one of two or more like chats")
    return chats[0]
