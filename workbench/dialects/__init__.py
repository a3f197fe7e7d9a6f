"""Asking a model for calls in one dialect, and reading them in any."""
