"""`python -m goalkeeper`."""

import sys

from goalkeeper.cli.main import main

sys.exit(main())
