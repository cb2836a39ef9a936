"""What a branch's protection and rulesets ask of a merge, as far as the token may read them."""

from contextlib import suppress
from urllib.parse import quote

from goalkeeper.providers.github import wire
from goalkeeper.providers.github.failures import NoPermission, NotFound
from goalkeeper.providers.github.pulls import GetThreads
from goalkeeper.providers.github.session import GetRepository, Read, RepositorySession
from goalkeeper.providers.github.values import MergeMethod, Obstacles

# REST shows the rest of a branch's protection only to an administrator.
_PROTECTION = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewDecision
    baseRef { refUpdateRule { requiresConversationResolution requiresLinearHistory requiresSignatures } }
  } }
}"""
# Whether these rules are met cannot be read, so they are named only when nothing else is in the way.
_SUSPECTS = {
    "required_deployments": "it has to be deployed first",
    "merge_queue": "it has to go through the merge queue",
    "code_scanning": "code scanning has to pass",
    "workflows": "a required workflow has to pass",
    "update": "only some people may update the branch",
}


class GetMergeMethods(Read[tuple[MergeMethod, ...]], frozen=True):
    """The ways that the repository and all the base's rules allow. With a merge queue there is none."""

    number: int
    base: str

    def ask(self, session: RepositorySession) -> tuple[MergeMethod, ...]:
        rules, methods = _rules(session, self.base), GetRepository(self.repository).ask(session).merge_methods
        kinds = {rule.type for rule in rules} | _protection(session, self.number).kinds
        barred = {"merge": "required_linear_history", "rebase": "required_signatures"}  # GitHub cannot sign a rebase
        lists = list(filter(None, (rule.parameters.allowed_merge_methods for rule in rules)))
        allowed = (way for way in methods if barred.get(way) not in kinds and all(way in each for each in lists))
        return () if "merge_queue" in kinds else tuple(allowed)


class GetObstacles(Read[Obstacles], frozen=True):
    number: int
    base: str

    def ask(self, session: RepositorySession) -> Obstacles:
        rules, protection, found = _rules(session, self.base), _protection(session, self.number), []
        kinds = {rule.type for rule in rules} | protection.kinds
        if "conversations" in kinds or any(rule.parameters.required_review_thread_resolution for rule in rules):
            threads = GetThreads(self.repository, self.number).ask(session)
            found += [
                f"the conversation at {each.comments[0].url} is unresolved" for each in threads if not each.resolved
            ]
        if "required_signatures" in kinds:
            commits = session.api.each(f"{session.root}/pulls/{self.number}/commits", wire.ListedCommit)
            unsigned = (each.sha for each in commits if not each.commit.verification.verified)
            found += [f"commit {sha[:10]} has no verified signature" for sha in unsigned]
        awaits_review = protection.review_decision in ("REVIEW_REQUIRED", "CHANGES_REQUESTED")
        if not (found or awaits_review):
            found = [reason for kind, reason in _SUSPECTS.items() if kind in kinds]
        return Obstacles(awaits_review, tuple(found))


def required_checks(session: RepositorySession, branch: str) -> set[str]:
    names = {check.context for rule in _rules(session, branch) for check in rule.parameters.required_status_checks}
    with suppress(NoPermission, NotFound):
        protection = session.api.get(f"{session.root}/branches/{quote(branch)}", wire.Branch).protection
        if protection and (required := protection.required_status_checks) and required.enforcement_level != "off":
            names.update(required.contexts)
    return names


def _rules(session: RepositorySession, branch: str) -> list[wire.Rule]:
    try:
        return list(session.api.each(f"{session.root}/rules/branches/{quote(branch)}", wire.Rule))
    except (NoPermission, NotFound):  # the plan, or an old Enterprise Server, has no rulesets
        return []


def _protection(session: RepositorySession, number: int) -> wire.Protected:
    at, kind = session.api.address, dict[str, dict[str, wire.Protected]]
    return session.api.query(_PROTECTION, kind, owner=at.owner, name=at.name, number=number)["repository"][
        "pullRequest"
    ]
