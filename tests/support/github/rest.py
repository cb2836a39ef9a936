"""The REST operations. Each takes the repository, the call and its path's parameters, and gives the body."""

from typing import NamedTuple

from support.github import shapes

ROOT = "/repos/{owner}/{repo}"
OPERATIONS = {}


class Answer(Exception):
    """Anything but the usual status."""

    def __init__(self, status, message=None, headers=(), **more):
        self.status, self.headers = status, dict(headers)
        self.body = (
            None if message is None else {"message": message, "documentation_url": "https://example.com", **more}
        )


class Paged(NamedTuple):
    items: list
    shape: object
    under: str | None = None
    most: int | None = None


def serves(method, path):
    return lambda handler: OPERATIONS.setdefault(f"{method} {ROOT}{path}", handler)


def _found(records):
    for record in records:
        return record
    raise Answer(404, "Not Found")


def _item(repo, number):
    return _found(item for item in repo.items.values() if str(item.number) == number)


def _pull(repo, number):
    return _found(item for item in [_item(repo, number)] if item.branch)


def _invalid(message):
    return Answer(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def _checked(body):
    if len(body) > 65536:
        raise _invalid("body is too long (maximum is 65536 characters)")
    return body


@serves("GET", "")
def repository(repo, call):
    return shapes.repository(repo)


@serves("GET", "/collaborators/{username}/permission")
def permission(repo, call, username):
    if not repo.may_push:
        raise Answer(403, "Must have push access to view collaborator permission.")
    if username.endswith("[bot]"):
        raise Answer(404, f"{username} is not a user")
    return {"permission": repo.access.get(username, "none")}


@serves("POST", "/forks")
def fork(repo, call):
    return shapes.repository(repo.make_fork())


@serves("GET", "/issues")
def issues(repo, call):
    query = {"state": "open", "since": ""} | call.query
    items = [item for item in reversed(repo.items.values()) if query["state"] in ("all", item.state)]
    items = [item for item in items if query.get("creator", item.author) == item.author]
    return Paged([item for item in items if shapes.stamp(item.at) >= query["since"]], shapes.issue)


@serves("POST", "/issues")
def file_issue(repo, call):
    return shapes.issue(repo.issue(call.body["title"], _checked(call.body.get("body", "")), repo.hub.login))


@serves("GET", "/issues/{issue_number}")
def issue(repo, call, number):
    return shapes.issue(_item(repo, number))


@serves("GET", "/issues/{issue_number}/comments")
def comments(repo, call, number):
    return Paged(_item(repo, number).comments, shapes.comment)


@serves("POST", "/issues/{issue_number}/comments")
def comment(repo, call, number):
    return shapes.comment(repo.comment(_item(repo, number).number, _checked(call.body["body"]), repo.hub.login))


@serves("GET", "/pulls")
def pulls(repo, call):
    owner, _, branch = call.query.get("head", "").partition(":")
    items = [item for item in repo.items.values() if call.query.get("state", "open") in ("all", item.state)]
    filtered = owner in (repo.full_name.partition("/")[0], repo.hub.login)
    branch = f"{owner}:{branch}" if owner == repo.hub.login else branch
    return Paged(
        [one for one in items[::-1] if one.branch and (one.branch == branch or not filtered)], shapes.listed_pull
    )


@serves("POST", "/pulls")
def open_pull(repo, call):
    head, base, tips = call.body["head"], call.body["base"], repo.tips()
    if head not in tips or base not in tips:
        raise Answer(422, "Validation Failed", errors=[{"code": "invalid", "field": "head"}])
    if any((pull.branch, pull.base, pull.state) == (head, base, "open") for pull in repo.pulls):
        raise _invalid(f"A pull request already exists for {repo.full_name.partition('/')[0]}:{head}.")
    if repo.git.contains(tips[base], tips[head]):
        raise _invalid(f"No commits between {base} and {head}")
    text = (call.body["title"], _checked(call.body.get("body", "")))
    return shapes.pull(repo, repo.pull(head, base, *text, repo.hub.login, call.body.get("draft", False)))


@serves("GET", "/pulls/{pull_number}")
def pull(repo, call, number):
    item = _pull(repo, number)
    shown = shapes.pull(repo, item)
    item.unknown_reads -= 1
    return shown


@serves("PATCH", "/pulls/{pull_number}")
def update_pull(repo, call, number):
    _checked(call.body.get("body", ""))
    vars(_pull(repo, number)).update(call.body)
    return shapes.pull(repo, _pull(repo, number))


@serves("PUT", "/pulls/{pull_number}/merge")
def merge(repo, call, number):
    item, method = _pull(repo, number), call.body.get("merge_method", "merge")
    if item.state != "open" or item.conflicts or item.draft:
        raise Answer(405, "Pull Request is not mergeable")
    if call.body.get("sha", item.head_sha) != item.head_sha:
        raise Answer(409, "Head branch was modified. Review and try the merge again.")
    by_rules = (repo.rules.get("pull_request") or {}).get("allowed_merge_methods", [method])
    if method not in repo.merge_methods or method not in by_rules or (method == "rebase" and not item.rebaseable):
        raise Answer(405, f"{method.title()} merges are not allowed on this repository.")
    if unmet := repo.unmet(item):
        raise Answer(405, f'Required status check "{unmet[0]}" is expected.')
    repo.merge(item.number, method)
    return {"sha": item.merge_commit, "merged": True, "message": "Pull Request successfully merged"}


@serves("GET", "/pulls/{pull_number}/reviews")
def reviews(repo, call, number):
    return Paged(_pull(repo, number).reviews, shapes.review)


@serves("GET", "/pulls/{pull_number}/commits")
def commits(repo, call, number):
    item = _pull(repo, number)
    shas = repo.git("rev-list", f"{item.base_sha}..{item.head_sha}").split()
    return Paged(shas, lambda sha: {"sha": sha, "commit": {"verification": {"verified": item.signed}}})


@serves("GET", "/commits/{ref}/check-runs")
def check_runs(repo, call, sha):
    latest = {(check.suite, check.name): check for check in repo.check_runs if check.sha == sha}
    return Paged(list(latest.values())[::-1], shapes.check_run, "check_runs")


@serves("GET", "/commits/{ref}/status")
def statuses(repo, call, sha):
    latest = {status.context: status for status in repo.statuses if status.sha == sha}
    return Paged(list(latest.values()), shapes.status, "statuses")


@serves("GET", "/branches/{branch}")
def branch(repo, call, name):
    required = repo.required if name == repo.default_branch else []
    checks = {"contexts": required, "enforcement_level": "everyone" if required else "off"}
    return {"name": name, "protected": bool(required), "protection": {"required_status_checks": checks}}


@serves("GET", "/rules/branches/{branch}")
def rules(repo, call, name):
    required = [{"context": context} for context in repo.required_by_rules if name == repo.default_branch]
    rule = {"type": "required_status_checks", "parameters": {"required_status_checks": required}}
    others = [{"type": kind} | ({"parameters": given} if given else {}) for kind, given in repo.rules.items()]
    return Paged(([{"type": "deletion"}, rule] if required else []) + others, dict)


@serves("GET", "/actions/runs")
def runs(repo, call):
    since, _, until = call.query.get("created", "0..9").partition("..")
    found = [run for run in repo.runs[::-1] if since <= shapes.stamp(run.at) <= until]
    found = [run for run in found if call.query.get("head_sha", run.sha) == run.sha]
    found = [run for run in found if call.query.get("branch", run.branch) == run.branch]
    wanted = call.query.get("status")
    found = [run for run in found if wanted in (None, run.conclusion, "completed" if run.conclusion else "in_progress")]
    return Paged(found, shapes.run, "workflow_runs", repo.hub.most_runs)


@serves("GET", "/actions/runs/{run_id}/attempts/{attempt_number}/jobs")
def jobs(repo, call, run_id, attempt):
    run = _found(run for run in repo.runs if str(run.id) == run_id)
    return Paged(_found(run.attempts[int(attempt) - 1 :]), shapes.job, "jobs")


@serves("GET", "/actions/jobs/{job_id}/logs")
def log(repo, call, job_id):
    job = _found(job for run in repo.runs for attempt in run.attempts for job in attempt if str(job.id) == job_id)
    if job.log is None:
        raise Answer(410, "Gone")
    raise Answer(302, headers={"Location": repo.hub.download_of(job)})
