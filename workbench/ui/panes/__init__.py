"""The panes. Each reads events, and asks for things by posting messages."""
