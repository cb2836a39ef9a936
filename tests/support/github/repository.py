"""One repository's content, and what other people and CI do to it. Everything made is a record that may be changed."""

from hashlib import sha1
from types import SimpleNamespace as Record

from support.github.bare import Bare


class Repo:
    def __init__(self, hub, full_name):
        self.hub = hub
        self.full_name = full_name
        self.url = f"{hub.url}/{full_name}"
        self.clone_url = f"{self.url}.git"
        self.git = Bare(hub.folder / f"{full_name}.git")
        self.default_branch = "main"
        self.merge_methods = ["squash", "merge", "rebase"]
        self.access = {hub.login: "admin", "maintainer": "write", "reader": "read"}  # anybody else has none
        self.required = []  # check names, by the default branch's protection
        self.required_by_rules = []  # and by a ruleset
        self.rules = {}  # the default branch's other rules, by type, each with its parameters or None
        self.protection = set()  # and what its protection requires, as GraphQL names it
        self.parent = None  # of a fork
        self.items = {}  # issues and pull requests, by number
        self.check_runs, self.statuses, self.runs = [], [], []

    @property
    def issues(self):
        return [item for item in self.items.values() if not item.branch]

    @property
    def pulls(self):
        self.refresh()
        return [item for item in self.items.values() if item.branch]

    @property
    def may_push(self):
        return self.access.get(self.hub.login) in ("admin", "write")

    @property
    def fork(self):
        """The one that the token's user has."""
        return next((repo for repo in self.hub.repos.values() if repo.parent is self), None)

    def make_fork(self):
        """It has another name, as when the user had a repository of this one already."""
        fork = self.fork or self.hub.repo(f"{self.hub.login}/{self.full_name.rpartition('/')[2]}-1")
        fork.parent = self
        return fork

    def tips(self):
        """The branches, and as OWNER:BRANCH those of the fork, whose commits are copied here."""
        theirs = self.fork.git.branches() if self.fork else {}
        if theirs:
            self.git("fetch", "-q", str(self.fork.git.path), *theirs)
        return self.git.branches() | {f"{self.hub.login}:{name}": tip for name, tip in theirs.items()}

    def head(self, branch="main"):
        return self.git.branches().get(branch)

    def read(self, path, branch="main"):
        return self.git("show", f"{branch}:{path}")

    def push(self, branch, files, onto=None, message="Somebody else's work"):
        """Commit on the branch's tip, or else on main's. With `onto` it is a force-push."""
        parent = self.git("rev-parse", onto) if onto else self.head(branch) or self.head(self.default_branch)
        return self.git.commit(branch, self.git.tree_with(parent, files), [parent] if parent else [], message)

    def issue(self, title="It is broken", body="Please mend it.", author="reader"):
        number = len(self.items) + 1
        item = self._made(number=number, title=title, body=body, author=author, state="open", branch=None, comments=[])
        item.url = f"{self.url}/issues/{number}"
        return self.items.setdefault(number, item)

    def pull(self, branch, base="main", title="A change", body="", author="maintainer", draft=False):
        with self.hub.lock:
            pull = self.issue(title, body, author)
            vars(pull).update(branch=branch, base=base, draft=draft, reviews=[], threads=[], merge_commit=None)
            vars(pull).update(rebaseable=True, signed=False)
            vars(pull).update(url=f"{self.url}/pull/{pull.number}", head_sha=None, base_sha=None)
            self.refresh()
        return pull

    def close(self, number):
        self.refresh()
        self.items[number].state = "closed"

    def merge(self, number, method="merge"):
        """Without regard to the rules. `rebase` gives one commit, as `squash` does."""
        self.refresh()
        pull = self.items[number]
        parents = [pull.base_sha, pull.head_sha][: 2 if method == "merge" else 1]
        tree = self.git.merged_tree(pull.base_sha, pull.head_sha)
        pull.merge_commit, pull.state = self.git.commit(pull.base, tree, parents, pull.title), "closed"

    def comment(self, number, body, author="maintainer"):
        return _added(self.items[number].comments, self._remark(number, "issuecomment-", body, author))

    def review(self, number, state="CHANGES_REQUESTED", body="", author="maintainer"):
        self.refresh()
        review = self._remark(number, "pullrequestreview-", body, author, state=state)
        review.commit = self.items[number].head_sha
        return _added(self.items[number].reviews, review)

    def thread(self, number, body, path="calc.py", line=1, author="maintainer", resolved=False, outdated=False):
        thread = self._made(number=number, path=path, line=line, resolved=resolved, outdated=outdated, comments=[])
        self.reply(thread, body, author)
        return _added(self.items[number].threads, thread)

    def reply(self, thread, body, author="maintainer", state="SUBMITTED"):
        return _added(thread.comments, self._remark(thread.number, "discussion_r", body, author, state=state))

    def check(self, sha, name="test", conclusion="success", summary=None, suite=1, app="other-ci"):
        """A check run that is not of Actions. With no conclusion it is running. The same name again is a re-run."""
        check = self._made(sha=sha, name=name, conclusion=conclusion, summary=summary, suite=suite, app=app)
        check.url = f"{self.url}/runs/{check.id}"
        return _added(self.check_runs, check)

    def status(self, sha, context="legacy", state="success"):
        return _added(self.statuses, self._made(sha=sha, context=context, state=state))

    def run(self, sha=None, conclusion="failure", log="", *, jobs=None, workflow="CI", branch="main", at=None):
        """A run of Actions, with check runs. `jobs` is {name: (conclusion, log)}, or else one named `test`."""
        run = self._made(sha=sha or self.head(branch) or "0" * 40, workflow=workflow, branch=branch, attempts=[])
        run.url, run.event, run.at = f"{self.url}/actions/runs/{run.id}", "push", at or run.at
        with self.hub.lock:
            return _added(self.runs, self.rerun(run, conclusion, log, jobs=jobs))

    def rerun(self, run, conclusion="failure", log="", *, jobs=None):
        with self.hub.lock:
            run.conclusion = conclusion
            run.attempts.append([])
            for name, (outcome, text) in ({"test": (conclusion, log)} if jobs is None else jobs).items():
                job = self.check(run.sha, name, outcome, suite=run.id, app="github-actions")
                job.url, job.log = f"{run.url}/job/{job.id}", text  # a log of None has expired
                run.attempts[-1].append(job)
        return run

    def refresh(self):
        """Open pull requests follow their branches, and whether they can be merged is unknown again."""
        with self.hub.lock:
            pulls = [item for item in self.items.values() if item.branch and item.state == "open"]
            tips = self.tips() if pulls else {}
            for pull in pulls:
                if pull.branch not in tips:
                    pull.state = "closed"
                elif (pull.head_sha, pull.base_sha) != (tips[pull.branch], tips[pull.base]):
                    pull.head_sha, pull.base_sha = tips[pull.branch], tips[pull.base]
                    pull.conflicts = self.git.merged_tree(pull.base_sha, pull.head_sha) is None
                    pull.unknown_reads = self.hub.unknown_reads

    def unmet(self, pull):
        """The required checks that have not passed."""
        latest = {}
        for sha in (pull.head_sha, self.trial_merge(pull)):
            latest |= {status.context: status.state for status in self.statuses if status.sha == sha}
            latest |= {check.name: check.conclusion for check in self.check_runs if check.sha == sha}
        passed = ("success", "neutral", "skipped")
        return [name for name in self.required + self.required_by_rules if latest.get(name) not in passed]

    def awaits_review(self, pull):
        wanted = (self.rules.get("pull_request") or {}).get("required_approving_review_count", 0)
        return sum(review.state == "APPROVED" for review in pull.reviews) < wanted

    def is_blocked(self, pull):
        unresolved = not all(thread.resolved for thread in pull.threads)
        return (
            self.unmet(pull)
            or self.awaits_review(pull)
            or (unresolved and "requiresConversationResolution" in self.protection)
            or ("required_signatures" in self.rules and not pull.signed)
            or "required_deployments" in self.rules
        )

    def trial_merge(self, pull):
        """The name of a commit that nobody fetches."""
        return sha1(f"{pull.base_sha}{pull.head_sha}".encode()).hexdigest()

    def _remark(self, number, anchor, body, author, **more):
        remark = self._made(body=body, author=author, **more)
        remark.url = f"{self.items[number].url}#{anchor}{remark.id}"
        return remark

    def _made(self, **fields):
        return Record(id=next(self.hub.ids), at=self.hub.now(), **fields)


def _added(records, record):
    records.append(record)
    return record
