"""Whether n-gram speculation on llama-server writes an edit sooner than plain Ollama."""
