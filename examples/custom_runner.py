"""A runner of your own, on the Python API. Usage: python custom_runner.py AGENT-COMMAND

The agent gets its brief on standard input, and prints its outcome as its last line.
"""

import os
import subprocess
import sys
import time

from goalkeeper import Project, Result

with Project() as project:
    runner = project.goal().custom_runner(f"py-{os.getpid()}")
    while (advice := runner.should_run()).decision not in ("ask", "skip"):
        if advice.decision == "monitor":
            runner.tend()
        elif advice.decision == "wait":
            time.sleep(float(os.environ.get("POLL_SECONDS", 30)))
        else:
            claim = runner.claim()
            env = {**os.environ, "GOALKEEPER_TOKEN": claim.lease}
            agent = subprocess.run(sys.argv[1], shell=True, input=claim.brief, env=env, text=True, capture_output=True)
            done = agent.stdout.split()[-1:] == ["complete"]
            delivery = runner.update(claim.lease, Result("complete" if done else "progress"))
            if delivery.slots:
                runner.spend_slot(claim.lease)
            print(f"{claim.todo}: {delivery.reason}")

print(advice.reason)
sys.exit(advice.state != "complete")
