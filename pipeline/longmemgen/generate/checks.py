"""The checks that need no model. Generation runs them before anyone looks, and review runs them on save."""

from longmemgen.generate.question_checks import check_question
from longmemgen.generate.session_checks import check_session, labelled, locate

__all__ = ["check_question", "check_session", "labelled", "locate"]
