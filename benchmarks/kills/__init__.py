"""Kills Workbench at random moments, and checks that nothing is lost."""
