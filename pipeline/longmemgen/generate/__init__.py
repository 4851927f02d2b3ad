"""Backgrounds, questions, self-chats and their checks."""
