"""The fields of GitLab's replies that are used."""

from msgspec import Struct


class User(Struct):
    id: int
    username: str


class Member(Struct):
    access_level: int


class Project(Struct):
    id: int
    path_with_namespace: str
    web_url: str
    http_url_to_repo: str
    ssh_url_to_repo: str
    default_branch: str | None = None
    squash_option: str = "default_off"
    import_status: str | None = None


class Pipeline(Struct):
    id: int
    project_id: int
    sha: str
    status: str
    web_url: str


class Commit(Struct):
    parent_ids: list[str]


class Job(Struct):
    id: int
    name: str
    web_url: str
    allow_failure: bool


class MergeRequest(Struct):
    iid: int
    web_url: str
    description: str | None
    author: User
    state: str
    draft: bool
    target_branch: str
    source_project_id: int | None  # none once the fork is deleted
    sha: str | None
    has_conflicts: bool
    detailed_merge_status: str
    head_pipeline: Pipeline | None = None  # not in a list


class Position(Struct):
    new_path: str | None = None
    new_line: int | None = None


class Note(Struct):
    id: int
    body: str
    author: User
    system: bool
    resolved: bool | None = None
    position: Position | None = None


class Discussion(Struct):
    id: str
    notes: list[Note]
