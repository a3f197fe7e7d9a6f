"""What the model is sent: the history, the prompt, its budget and its attachments."""
