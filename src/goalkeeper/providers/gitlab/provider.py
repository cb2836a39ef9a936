"""GitLab as a provider: each request that a pull request needs, and what it is there."""

from collections.abc import Callable
from typing import Any

from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.providers.base import Effect, Query, Surroundings, digest_of, not_offered
from goalkeeper.providers.github import ci, forks, issues, pulls, rules
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.session import GetRepository, Read, Write
from goalkeeper.providers.gitlab import wire
from goalkeeper.providers.gitlab.project import Project, as_pull, root_of
from goalkeeper.providers.gitlab.transport import Transport

_ANSWERS: dict[type, Callable[[Project, Any], object]] = {
    GetRepository: lambda project, _: project.repository(),
    forks.GetFork: lambda project, _: project.fork(),
    pulls.GetPullRequest: lambda project, query: as_pull(project.request(query.number)),
    pulls.GetPullRequests: lambda project, query: tuple(map(as_pull, project.requests_of(query.branch, query.fork))),
    pulls.GetThreads: lambda project, query: tuple(project.threads(query.number)),
    pulls.GetReviews: lambda *_: (),  # their words are in the threads, and their verdicts among the obstacles
    issues.GetComments: lambda *_: (),  # likewise
    ci.GetChecks: lambda project, query: project.checks(query.number, query.sha),
    ci.GetLog: lambda project, query: project.log(query.project, query.job),
    rules.GetMergeMethods: lambda project, _: project.repository().merge_methods,
    rules.GetObstacles: lambda project, query: project.obstacles(query.number),
}


class GitLab:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._sites: dict[str, Transport] = {}

    def observe(self, query: Query[Any]) -> Any:
        if not (isinstance(query, Read) and type(query) in _ANSWERS):
            raise not_offered(query)
        return _ANSWERS[type(query)](self._project(query.repository), query)

    def act(self, effect: Effect, marker: str) -> None:
        project = self._project_of(effect)
        write, requests = project.api.write, f"{project.root}/merge_requests"
        match effect:
            case forks.Fork():
                write("POST", f"{project.root}/fork")
            case pulls.OpenPullRequest():
                write(
                    "POST",
                    f"{root_of(effect.fork or effect.repository)}/merge_requests",
                    target_project_id=project.api.get(project.root, wire.Project).id,
                    source_branch=effect.branch,
                    target_branch=effect.base,
                    title=project.title(effect.title),
                    description=project.marked(effect.body, marker),
                )
            case pulls.DescribePullRequest():
                body = project.remarked(project.request(effect.number).description or "", effect.body, marker)
                write("PUT", f"{requests}/{effect.number}", description=body)
            case issues.PostComment():
                write("POST", f"{requests}/{effect.number}/notes", body=project.marked(effect.body, marker))
            case pulls.MergePullRequest():
                write("PUT", f"{requests}/{effect.number}/merge", sha=effect.head_sha, squash=effect.method == "squash")
            case _:
                raise not_offered(effect)

    def read_back(self, effect: Effect, marker: str) -> Observation:
        url = next(iter(_made_by(self._project_of(effect), effect, marker)), "")
        return Observation(bool(url), digest_of(url.encode()), url)

    def _project_of(self, effect: Effect) -> Project:
        if not isinstance(effect, Write):
            raise not_offered(effect)
        return self._project(effect.repository)

    def _project(self, address: Address) -> Project:
        """It is made anew for each call, since access can be withdrawn."""
        if address.site not in self._sites:
            self._sites[address.site] = Transport(address, self._surroundings)
        return Project(address, self._sites[address.site])


def _made_by(project: Project, effect: Effect, marker: str) -> list[str]:
    """The address of what an effect made, if that can be seen."""
    match effect:
        case forks.Fork():
            return [fork.address.url] if (fork := project.fork()) else []
        case pulls.OpenPullRequest():
            found = project.requests_of(effect.branch, effect.fork)
        case pulls.DescribePullRequest():
            found = [project.request(effect.number)]
        case issues.PostComment():
            notes = (note for discussion in project.discussions(effect.number) for note in discussion.notes)
            ours = (note.id for note in notes if project.is_ours(note.author, note.body, marker))
            return [f"{project.request(effect.number).web_url}#note_{number}" for number in ours]
        case pulls.MergePullRequest():
            request = project.request(effect.number)
            return [request.web_url] if (request.state, request.sha) == ("merged", effect.head_sha) else []
        case _:
            raise not_offered(effect)
    return [each.web_url for each in found if project.is_ours(each.author, each.description, marker)]
