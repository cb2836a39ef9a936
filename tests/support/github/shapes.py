"""Records as GitHub's REST API shows them. `schemas.completed` adds the fields that nothing reads."""

from datetime import UTC
from zlib import crc32


def stamp(when):
    return f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def repository(repo):
    is_app = repo.hub.login.endswith("[bot]")
    return {
        "full_name": repo.full_name,
        "html_url": repo.url,
        "clone_url": repo.clone_url,
        "default_branch": repo.default_branch,
        "allow_squash_merge": "squash" in repo.merge_methods,
        "allow_merge_commit": "merge" in repo.merge_methods,
        "allow_rebase_merge": "rebase" in repo.merge_methods,
        "permissions": dict.fromkeys(("pull", "push"), False) if is_app else {"pull": True, "push": repo.may_push},
    }


def association(login):
    return "NONE" if login == "stranger" else "MEMBER"


def _written(record):
    """Everybody but a stranger is a member, which says nothing of their access."""
    fields = {"id": record.id, "html_url": record.url, "user": user(record.author), "body": record.body}
    return fields | {"author_association": association(record.author)}


def comment(record):
    return _written(record) | {"created_at": stamp(record.at)}


def review(record):
    return _written(record) | {"state": record.state, "commit_id": record.commit}


def _item(item):
    return comment(item) | {"number": item.number, "title": item.title, "state": item.state, "body": item.body or None}


def issue(item):
    return _item(item) | ({"pull_request": {"html_url": item.url}} if item.branch else {})


def listed_pull(item):
    return _item(item) | {
        "draft": item.draft,
        "head": {"ref": item.branch.rpartition(":")[2], "sha": item.head_sha},
        "base": {"ref": item.base, "sha": item.base_sha},
        "merged_at": item.merge_commit and stamp(item.at),
        "merge_commit_sha": item.merge_commit or "f" * 40,  # a trial merge
    }


def pull(repo, item):
    known = item.state == "open" and item.unknown_reads <= 0
    causes = {"unknown": not known, "dirty": item.conflicts, "draft": item.draft, "blocked": repo.is_blocked(item)}
    state = next((name for name, holds in causes.items() if holds), "clean")
    mergeable = not item.conflicts if known else None
    fields = {"merged": bool(item.merge_commit), "mergeable": mergeable, "mergeable_state": state}
    fields |= {"rebaseable": item.rebaseable, "merge_commit_sha": repo.trial_merge(item)} if known else {}
    return listed_pull(item) | fields


def _progress(record):
    status = "completed" if record.conclusion else "in_progress"
    fields = {"id": record.id, "html_url": record.url, "head_sha": record.sha}
    return fields | {"status": status, "conclusion": record.conclusion}


def check_run(check):
    fields = {"name": check.name, "check_suite": {"id": check.suite}, "app": {"slug": check.app}}
    return _progress(check) | fields | {"output": {"summary": check.summary}}


def status(record):
    return {"id": record.id, "context": record.context, "state": record.state}


def run(record):
    return _progress(record) | {
        "name": record.workflow,
        "workflow_id": crc32(record.workflow.encode()),
        "check_suite_id": record.id,
        "head_branch": record.branch,
        "event": record.event,
        "run_attempt": len(record.attempts),
        "created_at": stamp(record.at),
    }


def job(record):
    steps = [{"name": "Set up job", "conclusion": "success"}, {"name": "Run tests", "conclusion": record.conclusion}]
    return _progress(record) | {"name": record.name, "steps": steps}
