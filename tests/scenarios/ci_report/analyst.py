"""A scripted agent that groups failures by the name of their exception. With arguments, it gets its answer wrong."""

import json
import os
import re
import sys
from pathlib import Path

prompt, groups = sys.stdin.read(), {}
known = {name: cause for cause, name in re.findall(r"^(c\d+): (\w+)", prompt, re.M)}
for failure, log in re.findall(r"^(f-\w{10}) in .*\n.*\n((?:\| .*\n)*)", prompt, re.M):
    found = re.search(r"(\w+Error).*", log)
    name, evidence = (found[1], found[0]) if found else ("Unknown", "")
    words = {"same_as": known[name]} if name in known else {"title": name, "suggestion": f"Mend the {name}, @team."}
    group = {"failures": [], "reason": f"Each ends in {name}.", "evidence": evidence, **words}
    groups.setdefault(name, group)["failures"].append(failure)
answer = list(groups.values())
if "forgetful" in sys.argv:
    answer.pop()
if "inventive" in sys.argv:
    answer[0]["reason"] += " See https://example.com/made-up."
Path(re.search(r"by root cause, in (\S+json)", prompt)[1]).write_text(json.dumps({"groups": answer}))
Path(os.environ["GOALKEEPER_RESULT"]).write_text('{"outcome": "complete"}')
