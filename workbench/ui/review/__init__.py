"""Where the user answers a proposal."""
