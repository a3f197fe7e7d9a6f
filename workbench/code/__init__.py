"""What a parser can tell about source text."""
