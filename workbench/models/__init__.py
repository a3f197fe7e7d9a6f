"""Talking to a model server, and getting a model ready."""
