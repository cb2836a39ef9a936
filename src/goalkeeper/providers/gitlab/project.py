"""One project on GitLab, with its merge requests put as pull requests."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal
from urllib.parse import quote

from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.failures import NotFound
from goalkeeper.providers.github.values import (
    Check,
    Checks,
    CheckState,
    Comment,
    MergeMethod,
    Obstacles,
    OwnFork,
    PullRequest,
    Repository,
    Thread,
)
from goalkeeper.providers.gitlab import wire
from goalkeeper.providers.gitlab.transport import Transport
from goalkeeper.providers.marks import Marking, is_marked, marker_for

DEVELOPER = 30  # the least access level that may push
_STATES: dict[str, Literal["closed", "merged"]] = {"closed": "closed", "merged": "merged"}
_PIPELINES: dict[str, CheckState] = {
    "success": "passed",
    "failed": "failed",
    "skipped": "skipped",
    "canceled": "stopped",
}
# These settle which merge methods there are. Whether a merge fast-forwards is the project's setting alone.
_METHODS: dict[str, tuple[MergeMethod, ...]] = {
    "never": ("merge",),
    "always": ("squash",),
    "default_off": ("merge", "squash"),
}
_UNKNOWN = ("unchecked", "checking", "preparing", "approvals_syncing", "ci_still_running")
_MERGEABLE_STATES = {"mergeable": "clean", "need_rebase": "behind", **dict.fromkeys(_UNKNOWN, "unknown")}
_OBSTACLES = {
    "discussions_not_resolved": "a conversation is unresolved",
    "ci_must_pass": "a pipeline has to succeed",
    "status_checks_must_pass": "an external status check has to pass",
    "merge_request_blocked": "another merge request has to be merged first",
}


class Project(Marking):
    def __init__(self, address: Address, api: Transport) -> None:
        super().__init__(api.redact)
        self.address, self.api, self.root = address, api, root_of(address)
        self._writers: dict[int, bool] = {}

    @cached_property
    def user(self) -> wire.User:
        return self.api.get("/user", wire.User)

    def is_ours(self, author: wire.User, body: str | None, key: str) -> bool:
        """Anybody can copy a marker, so the author counts too."""
        return marker_for(key) in (body or "") and author.id == self.user.id

    def repository(self) -> Repository:
        found = self.api.get(self.root, wire.Project)
        methods = _METHODS.get(found.squash_option, ("squash", "merge"))
        can_push = self._can_write(self.user)
        return Repository(found.path_with_namespace, found.web_url, found.default_branch or "", methods, can_push)

    def fork(self) -> OwnFork | None:
        """A fork is filled in the background, and counts only once that is over."""
        forks = self.api.each(f"{self.root}/forks", wire.Project, owned="true")
        if not (fork := next((each for each in forks if each.import_status in (None, "none", "finished")), None)):
            return None
        owner, _, name = fork.path_with_namespace.rpartition("/")
        return OwnFork(Address(self.address.site, owner, name, "gitlab"), fork.http_url_to_repo, fork.ssh_url_to_repo)

    def request(self, number: int) -> wire.MergeRequest:
        return self.api.get(f"{self.root}/merge_requests/{number}", wire.MergeRequest)

    def requests_of(self, branch: str, fork: Address | None) -> list[wire.MergeRequest]:
        """The newest first. The list has everybody's branches of that name."""
        source = self.api.get(root_of(fork or self.address), wire.Project).id
        found = self.api.each(f"{self.root}/merge_requests", wire.MergeRequest, source_branch=branch, state="all")
        return [each for each in found if each.source_project_id == source]

    def discussions(self, number: int) -> list[wire.Discussion]:
        return self.api.each(f"{self.root}/merge_requests/{number}/discussions", wire.Discussion)

    def threads(self, number: int) -> Iterator[Thread]:
        """A comment on the whole merge request is a thread too."""
        url = self.request(number).web_url
        for discussion in self.discussions(number):
            if notes := [note for note in discussion.notes if not note.system]:
                at, comments = notes[0].position or wire.Position(), tuple(self._comment(url, each) for each in notes)
                path = at.new_path or "the merge request"
                yield Thread(path, at.new_line, bool(notes[0].resolved), comments)

    def checks(self, number: int, sha: str) -> Checks:
        """The pipeline's own status decides, so a job that is allowed to fail gates nothing."""
        pipeline = self.request(number).head_pipeline
        if pipeline is None or not self._is_for(pipeline, sha):
            return Checks(sha, ())
        state, project = _PIPELINES.get(pipeline.status, "pending"), pipeline.project_id
        path = f"/projects/{project}/pipelines/{pipeline.id}/jobs"
        jobs = self.api.each(path, wire.Job, scope="failed") if state == "failed" else []
        red = [Check(f"job-{j.id}", j.name, state, j.web_url, "", j.id, project) for j in jobs if not j.allow_failure]
        return Checks(sha, tuple(red) or (Check(f"pipeline-{pipeline.id}", "the pipeline", state, pipeline.web_url),))

    def log(self, project: int | None, job: int) -> str | None:
        try:
            return self.api.log(f"/projects/{project}/jobs/{job}/trace")
        except NotFound:
            return None

    def obstacles(self, number: int) -> Obstacles:
        status = self.request(number).detailed_merge_status
        if status in ("not_approved", "requested_changes"):
            return Obstacles(awaits_review=True)
        return Obstacles(others=(_OBSTACLES.get(status, f"GitLab says `{status}`"),))

    def _is_for(self, pipeline: wire.Pipeline, sha: str) -> bool:
        """Just after a push the pipeline is still the last one. One for a trial merge has our commit as a parent."""
        if pipeline.sha == sha:
            return True
        path = f"/projects/{pipeline.project_id}/repository/commits/{pipeline.sha}"
        return sha in self.api.get(path, wire.Commit).parent_ids

    def _comment(self, url: str, note: wire.Note) -> Comment:
        is_heard = note.author.id == self.user.id or self._can_write(note.author)
        return Comment(
            note.id, f"{url}#note_{note.id}", note.author.username, is_heard, note.body, is_marked(note.body)
        )

    def _can_write(self, user: wire.User) -> bool:
        if user.id not in self._writers:
            try:
                level = self.api.get(f"{self.root}/members/all/{user.id}", wire.Member).access_level
            except NotFound:
                level = 0
            self._writers[user.id] = level >= DEVELOPER
        return self._writers[user.id]


def root_of(address: Address) -> str:
    return f"/projects/{quote(address.full_name, safe='')}"


def as_pull(request: wire.MergeRequest) -> PullRequest:
    state = _MERGEABLE_STATES.get(request.detailed_merge_status, "blocked")
    return PullRequest(
        number=request.iid,
        url=request.web_url,
        state=_STATES.get(request.state, "open"),  # `locked` is the moment of the merge
        draft=request.draft,
        head_sha=request.sha or "",
        base=request.target_branch,
        mergeable=None if state == "unknown" else not request.has_conflicts,
        mergeable_state=state,
        marked=is_marked(request.description or ""),
    )
