"""A stand-in for GitLab on loopback. It has the content, the git server and the faults of GitHub's stand-in.

A request with a route or a parameter that `ROUTES` lacks fails the test. `gitlab_schema` holds both to GitLab's own.
"""

import json
import re
from types import SimpleNamespace as Record
from urllib.parse import unquote, urlencode
from zlib import crc32

from support import gitlab_schema
from support.github import StandIn
from support.github.rest import Answer
from support.github.shapes import stamp

LEVELS = {"read": 20, "write": 30, "admin": 40}
PAGING = {"page", "per_page"}
REQUEST = r"/merge_requests/(\d+)"
# The name, the method, the path below a project, the parameters that it needs, and those that it may have.
ROUTES = [
    ("project", "GET", "", set(), set()),
    ("member", "GET", r"/members/all/(\d+)", set(), set()),
    ("forks", "GET", "/forks", set(), {"owned", *PAGING}),
    ("fork", "POST", "/fork", set(), set()),
    ("pulls", "GET", "/merge_requests", set(), {"source_branch", "state", *PAGING}),
    (
        "open_pull",
        "POST",
        "/merge_requests",
        {"source_branch", "target_branch", "title"},
        {"description", "target_project_id"},
    ),
    ("pull", "GET", REQUEST, set(), set()),
    ("update_pull", "PUT", REQUEST, set(), {"description"}),
    ("merge", "PUT", f"{REQUEST}/merge", set(), {"sha", "squash"}),
    ("discussions", "GET", f"{REQUEST}/discussions", set(), PAGING),
    ("comment", "POST", f"{REQUEST}/notes", {"body"}, set()),
    ("commit", "GET", r"/repository/commits/(\w+)", set(), set()),
    ("jobs", "GET", r"/pipelines/(\d+)/jobs", set(), {"scope", *PAGING}),
    ("trace", "GET", r"/jobs/(\d+)/trace", set(), set()),
]


class GitLabStandIn(StandIn):
    """A repository's `run` is a pipeline, which runs in the fork if there is one. A job named `may-fail` may."""

    @property
    def env(self):
        return {"GITLAB_HOST": self.url, "GITLAB_TOKEN": self.token}

    def repo(self, full_name="acme/tools/calc"):
        return super().repo(full_name)

    def _answer(self, call):
        if call.headers.get("Authorization") != f"Bearer {self.token}":
            raise Answer(401, "401 Unauthorized")
        if call.path == "/api/v4/user":
            return self._reply(call, _user(self.login))
        project, below = re.fullmatch("/api/v4/projects/([^/]+)(.*)", call.path).groups()
        fitting = ((route, re.fullmatch(route[2], below)) for route in ROUTES if route[1] == call.method)
        [((call.name, _, _, needed, optional), match)] = [(route, match) for route, match in fitting if match]
        call.given = call.query | json.loads(call.data or "{}")
        assert needed <= call.given.keys() <= needed | optional, call.given
        repo = _found(each for each in self.repos.values() if unquote(project) in (each.full_name, str(_id(each))))
        return self._hooked(
            call, lambda: self._reply(call, getattr(_Api(repo, call.given), call.name)(*match.groups()))
        )

    def _reply(self, call, body):
        headers = {"Content-Type": "text/plain" if isinstance(body, str) else "application/json"}
        if isinstance(body, list):
            page, size = int(call.query.get("page", 1)), min(int(call.query.get("per_page", 20)), self.page_size)
            if len(body) > page * size:
                headers["Link"] = f'<{self.url}{call.path}?{urlencode(call.query | {"page": page + 1})}>; rel="next"'
            body = body[(page - 1) * size : page * size]
        text = body if isinstance(body, str) else json.dumps(body)
        status = 201 if call.method == "POST" else 200
        if call.path != "/api/v4/user":
            gitlab_schema.check(call, status, body)
        return status, headers, text.encode()


class _Api:
    def __init__(self, repo, given):
        self.repo, self.given, self.upstream = repo, given, repo.parent or repo

    def project(self):
        repo = self.repo
        fields = {"id": _id(repo), "path_with_namespace": repo.full_name, "default_branch": repo.default_branch}
        fields |= {"web_url": repo.url, "http_url_to_repo": repo.clone_url, "ssh_url_to_repo": "unused"}
        return fields | {"squash_option": "default_on", "import_status": "finished" if repo.parent else "none"}

    def member(self, user):
        return {
            "access_level": _found(LEVELS[a] for who, a in self.repo.access.items() if _user(who)["id"] == int(user))
        }

    def forks(self):
        return [_Api(self.repo.fork, {}).project()] if self.repo.fork else []

    def fork(self):
        if self.repo.fork:
            raise Answer(409, "Project namespace name has already been taken")
        return _Api(self.repo.make_fork(), {}).project()

    def pulls(self):
        found = (self._request(each) for each in self.repo.pulls[::-1])
        return [each for each in found if each["source_branch"] == self.given["source_branch"]]

    def open_pull(self):
        given, login = self.given, self.repo.hub.login
        branch = f"{login}:{given['source_branch']}" if self.repo.parent else given["source_branch"]
        assert (given["target_project_id"], branch in self.upstream.tips()) == (_id(self.upstream), True)
        assert len(given["title"]) <= 255
        if any((pull.branch, pull.state) == (branch, "open") for pull in self.upstream.pulls):
            raise Answer(409, "Another open merge request already exists for this source branch")
        pull = self.upstream.pull(branch, given["target_branch"], given["title"], given["description"], login)
        pull.url = f"{self.upstream.url}/-/merge_requests/{pull.number}"
        return self._request(pull)

    def pull(self, number):
        pull, run = self.repo.items[int(number)], self.repo.runs and self.repo.runs[-1]
        shown = self._request(pull) | {"head_pipeline": self._pipeline(run) if run else None}
        pull.unknown_reads -= 1
        return shown

    def update_pull(self, number):
        self.repo.items[int(number)].body = self.given["description"]
        return self.pull(number)

    def merge(self, number):
        shown = self.pull(number)
        if shown["detailed_merge_status"] != "mergeable":
            raise Answer(405, "405 Method Not Allowed")
        if shown["sha"] != self.given["sha"]:
            raise Answer(409, "SHA does not match HEAD of source branch")
        self.repo.merge(int(number), "squash" if self.given["squash"] else "merge")
        return self.pull(number)

    def discussions(self, number):
        pull = self.repo.items[int(number)]
        pushed = _note(Record(id=1, body="added 1 commit", author="maintainer", at=pull.at)) | {"system": True}
        found = [{"id": f"{note['id']:x}", "notes": [note]} for note in (pushed, *map(_note, pull.comments))]
        for thread in pull.threads:
            more = {"resolved": thread.resolved, "position": {"new_path": thread.path, "new_line": thread.line}}
            found.append({"id": f"{thread.id:x}", "notes": [_note(each) | more for each in thread.comments]})
        return found

    def comment(self, number):
        return _note(self.repo.comment(int(number), self.given["body"], self.repo.hub.login))

    def commit(self, sha):
        for pull in self.upstream.pulls:
            if sha == self.upstream.trial_merge(pull):
                return {"parent_ids": [pull.base_sha, pull.head_sha]}
        return {"parent_ids": []}

    def jobs(self, pipeline):
        jobs = _found(run for run in self._runs() if run.id == int(pipeline)).attempts[-1]
        shown = (job for job in jobs if _status(job) == self.given.get("scope", _status(job)))
        return [{"id": j.id, "name": j.name, "web_url": j.url, "allow_failure": j.name == "may-fail"} for j in shown]

    def trace(self, job):
        return _found(each.log for run in self._runs() for each in run.attempts[-1] if each.id == int(job))

    def _runs(self):
        return [] if self.repo.fork else self.upstream.runs

    def _pipeline(self, run):
        fields = {"id": run.id, "project_id": _id(self.repo.fork or self.repo), "sha": run.sha}
        return fields | {"status": _status(run), "web_url": run.url}

    def _request(self, pull):
        unresolved = self.upstream.protection and not all(thread.resolved for thread in pull.threads)
        causes = {"not_open": pull.state != "open", "checking": pull.unknown_reads > 0, "conflict": pull.conflicts}
        causes |= {"discussions_not_resolved": unresolved, "not_approved": self.upstream.awaits_review(pull)}
        return {
            "iid": pull.number,
            "web_url": pull.url,
            "title": pull.title,
            "description": pull.body,
            "author": _user(pull.author),
            "state": "merged" if pull.merge_commit else "opened" if pull.state == "open" else "closed",
            "draft": pull.draft,
            "source_branch": pull.branch.rpartition(":")[2],
            "target_branch": pull.base,
            "source_project_id": _id(self.upstream.fork if ":" in pull.branch else self.upstream),
            "sha": pull.head_sha,
            "merge_commit_sha": pull.merge_commit,
            "has_conflicts": pull.conflicts,
            "detailed_merge_status": next((name for name, holds in causes.items() if holds), "mergeable"),
        }


def _found(records):
    for record in records:
        return record
    raise Answer(404, "404 Not found")


def _id(repo):
    return crc32(repo.full_name.encode())


def _user(name):
    return {"id": crc32(name.encode()), "username": name}


def _note(remark):
    fields = {"id": remark.id, "body": remark.body, "author": _user(remark.author)}
    return fields | {"created_at": stamp(remark.at), "system": False}


def _status(record):
    return {None: "running", "failure": "failed", "cancelled": "canceled"}.get(record.conclusion, record.conclusion)
