"""What a model can ask for. A tool only plans: it returns a result or a proposal."""
