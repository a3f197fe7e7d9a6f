"""What the panes and dialogs are built from. Nothing here knows of a conversation."""
