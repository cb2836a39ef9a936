"""What scripted planners, reviewers and judges say."""

import json
import shlex

from support.owner import SOLVE, say

DONE = f"{SOLVE}; {say('complete', summary='Wrote both functions.')}"


def answer(**fields):
    return f"echo 'Here is what I found.'; printf '%s\\n' {shlex.quote(json.dumps(fields))}"


def finding(**fields):
    return {"severity": "major", "file": "calc.py", "line": 2, "text": "It has no docstring."} | fields


def changes(*findings):
    return answer(verdict="changes_requested", summary="Not yet.", findings=list(findings) or [finding()])


APPROVE = answer(verdict="approved", summary="It reads well.")


def ruling(verdict, name="objective", **fields):
    return {"id": name, "verdict": verdict, "reason": f"It looks {verdict}.", "evidence": ["file:calc.py:1"]} | fields


def rules(*rulings):
    return answer(requirements=list(rulings))


def plan(*todos):
    return answer(outcome="complete", plan_delta={"add": list(todos)})


def by_kind(**scripts):
    cases = "".join(f"{kind})\n{script}\n;;\n" for kind, script in scripts.items())
    return f'case "$GOALKEEPER_KIND" in\n{cases}esac'
