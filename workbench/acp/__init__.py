"""The front end for editors, which speak the Agent Client Protocol."""
