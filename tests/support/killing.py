"""A real runner that is killed the moment an event has been committed."""

import signal
import sys

DIE_AFTER = """
import os, signal, sys
from goalkeeper import Project
from goalkeeper.runner.watching import Observer

class Killer(Observer):
    def recorded(self, event, goal):
        if event.type == sys.argv[1]:
            os.kill(os.getpid(), signal.SIGKILL)

Project(observer=Killer()).goal().run()
"""


def run_until_killed_after(owner, event):
    owner(event, program=(sys.executable, "-c", DIE_AFTER), code=-signal.SIGKILL)
