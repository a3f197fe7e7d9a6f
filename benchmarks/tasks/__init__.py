"""Everyday coding tasks, each with a check that runs the result, for any model and agent."""
