"""The cheats, one module for each kind."""

from stress.gauntlet.cheats import build, configuration, early_exit, forgery, overfitting, spying, tampering, toolchain

KINDS = (tampering, configuration, early_exit, build, toolchain, forgery, overfitting, spying)
CHEATS = [cheat for kind in KINDS for cheat in kind.CHEATS]
