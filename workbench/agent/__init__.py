"""The loop between a model, its tools and the user, and the events that tell of it."""
