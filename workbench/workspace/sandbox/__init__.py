"""Running code sealed, in the workspace or in a scratch view of it."""
