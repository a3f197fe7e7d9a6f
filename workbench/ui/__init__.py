"""The screen: one module per pane and per dialog."""
