"""How often a map of a repository names the files that a commit went on to change."""
