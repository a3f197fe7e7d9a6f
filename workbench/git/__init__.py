"""/review and /commit."""
