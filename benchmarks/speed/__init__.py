"""What the app costs in time, CPU and memory, beside a bare Textual app and aider."""
