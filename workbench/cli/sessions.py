from argparse import Namespace

from workbench import cli
from workbench.cli import terminal
from workbench.cli.options import workspace_root
from workbench.session import journal


def run(options: Namespace) -> int:
    listings = journal.listings(workspace_root(options))
    terminal.say("\n".join(map(str, listings)) or "This folder has no conversations yet.")
    return cli.FINISHED
