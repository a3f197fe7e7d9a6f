"""What slash commands, the palette and the keys of the panes do."""
