"""The supervisor: a small process, outside the seal, that starts one sealed command and watches it.

It runs before each command, so its modules import little, and nothing else of Workbench.
"""
