"""What a driven turn's host starts: `goalkeeper mcp` without the time that the command line takes to load."""

import os

from goalkeeper.mcp import relayed

relayed.serve(relayed.variables_of_turn(os.environ))
