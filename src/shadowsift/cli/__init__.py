"""The `shadowsift` command. Until a command runs, it loads no numerical library."""

from shadowsift.cli.process import main, run

__all__ = ["main", "run"]
