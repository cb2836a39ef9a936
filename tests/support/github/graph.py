"""The GraphQL API. Each query is validated and run against the published schema, which holds the reply to it too."""

from functools import cache

from support.github import schemas, shapes


def answer(hub, repos, request):
    from graphql import GraphQLError, execute_sync

    def connection(records, shape):
        def page(_, first, after="0"):
            if not 1 <= first <= 100:
                raise GraphQLError("Requesting that many records exceeds the `first` limit of 100 records.")
            start = int(after or 0)
            end = start + min(first, hub.page_size)
            info = {"hasNextPage": end < len(records), "endCursor": str(end)}
            return {"nodes": [shape(record) for record in records[start:end]], "pageInfo": info}

        return page

    def thread(one):
        fields = {"id": f"T_{one.id}", "path": one.path, "line": None if one.outdated else one.line}
        fields |= {"isResolved": one.resolved, "isOutdated": one.outdated}
        return fields | {"__typename": "PullRequestReviewThread", "comments": connection(one.comments, _comment)}

    def repository(_, owner, name, **defaults):
        def pull(_, number):
            repo = repos[f"{owner}/{name}".lower()]
            item, wishes = repo.items[number], ("ConversationResolution", "LinearHistory", "Signatures")
            rule = {f"requires{wish}": f"requires{wish}" in repo.protection for wish in wishes}
            return {
                "reviewThreads": connection(item.threads, thread),
                "reviewDecision": "REVIEW_REQUIRED" if repo.awaits_review(item) else None,
                "baseRef": {"refUpdateRule": rule if repo.protection else None},
            }

        def forks(_, first, affiliations, **defaults):
            fork = repos[f"{owner}/{name}".lower()].fork
            return {"nodes": [{"nameWithOwner": fork.full_name, "url": fork.url, "sshUrl": "unused"}] if fork else []}

        return {"pullRequest": pull, "forks": forks}

    def node(_, id):
        pulls = (item for repo in repos.values() for item in repo.items.values() if item.branch)
        return next(thread(one) for pull in pulls for one in pull.threads if f"T_{one.id}" == id)

    root = {"repository": repository, "node": node, "viewer": {"login": hub.login}}
    result = execute_sync(schemas.graphql(), _valid(request["query"]), root, variable_values=request.get("variables"))
    if result.errors and isinstance(result.errors[0].original_error, KeyError | AttributeError):
        return {"data": result.data, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve it."}]}
    assert not result.errors, result.errors
    return {"data": result.data}


@cache
def _valid(query):
    from graphql import parse, validate

    document = parse(query)
    assert not (errors := validate(schemas.graphql(), document)), errors
    return document


def _comment(one):
    author = one.author and {"__typename": shapes.user(one.author)["type"], "login": one.author.removesuffix("[bot]")}
    fields = {"fullDatabaseId": str(one.id), "url": one.url, "body": one.body, "state": one.state}
    fields["authorAssociation"] = shapes.association(one.author)
    return fields | {"createdAt": shapes.stamp(one.at), "author": author}
