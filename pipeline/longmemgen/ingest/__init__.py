"""Importing other people's questions and chats into a workspace."""
