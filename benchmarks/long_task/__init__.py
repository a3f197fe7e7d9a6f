"""A scripted task of 200 steps on click's source, at 32k of context."""
