from workbench.cli.undo import run

__all__ = ["run"]
