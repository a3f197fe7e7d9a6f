"""Help for a model, each kind behind the one Aid protocol."""
