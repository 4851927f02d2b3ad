"""Run memory systems on a dataset and score them. The names here are all that a memory system needs."""

from longmemgen.evaluate.protocol import Memory, MemorySystem, Question, Resources, Session, Turn

__all__ = ["Memory", "MemorySystem", "Question", "Resources", "Session", "Turn"]
