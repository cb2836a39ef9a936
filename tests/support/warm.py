"""Imported once by the server that the command is forked from."""

import gc
import pkgutil
from importlib import import_module

import genai_prices.data  # noqa: F401
import githubkit  # noqa: F401
import httpcore  # noqa: F401
import pathspec  # noqa: F401

from goalkeeper.cli import main, narrator  # noqa: F401
from goalkeeper.cli.parsing import load
from goalkeeper.cli.table import COMMANDS
from goalkeeper.sandbox import offline  # noqa: F401

for name in COMMANDS:
    load(name)
for package in ("api", "hosts", "runner", "verify", "views"):
    for module in pkgutil.walk_packages(import_module(f"goalkeeper.{package}").__path__, f"goalkeeper.{package}."):
        if ".probes" not in module.name:  # those are for a test runner's process
            import_module(module.name)
gc.freeze()
gc.set_threshold(50_000)  # as the installed command does
