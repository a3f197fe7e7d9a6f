"""Working a task in a draft, and landing that draft in the workspace."""
