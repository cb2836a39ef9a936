"""The site, and its faults.

A call is named after its function in `rest`, or is `user`, `graphql`, `download`, `fetch` or `push`. The writes are
`push`, `open_pull`, `update_pull`, `comment`, `file_issue`, `merge` and `fork`. Where a fault takes `on`, that is one
of these names, or `read`, `write` or `any`, which leave git's own calls out.
"""

import copy
import json
import re
import secrets
import traceback
from collections import Counter
from datetime import UTC, datetime
from email.utils import format_datetime
from itertools import count
from threading import RLock
from types import SimpleNamespace

from support.github import graph, replies, schemas
from support.github.repository import Repo
from support.github.rest import Answer
from support.github.serving import git_backend, serve

WRITES = ("open_pull", "update_pull", "comment", "file_issue", "merge", "fork")


class StandIn:
    def __init__(self, folder, login="keeper"):
        schemas.load("rest")
        self.folder, self.login, self.token = folder, login, secrets.token_hex(20)
        self.now = lambda: datetime.now(UTC)
        self.page_size = 100
        self.empty_page = None  # the number of a page that every list has, with nothing on it
        self.most_runs = 1000
        self.unknown_reads = 1  # of a pull request, after either branch moved, until `mergeable` is worked out
        self.lag = 0  # after each write, this many reads of the API still see what was there before
        self.calls = []  # each has a name, path, query, headers and status
        self.writes = Counter()  # those that took effect, by name
        self.repos, self.ids, self.lock = {}, count(1001), RLock()
        self._hooks, self._faults, self._downloads, self._stale, self._stale_reads = [], [], {}, None, 0
        self._servers = [serve(self._guarded(self._respond)), serve(self._guarded(self._download))]
        self.url = self._servers[0].url

    @property
    def env(self):
        return {"GH_HOST": self.url.removeprefix("http://"), "GH_ENTERPRISE_TOKEN": self.token}

    @property
    def is_lagging(self):
        return self._stale_reads > 0

    def repo(self, full_name="acme/calc"):
        """An empty one. Push to its `clone_url`."""
        return self.repos.setdefault(full_name.lower(), Repo(self, full_name))

    def rename(self, repo, full_name):
        repo.full_name, self.repos[full_name.lower()] = full_name, repo

    def expire_token(self):
        """`token` and `env` now give a new one."""
        self.token = secrets.token_hex(20)

    def before(self, on, action, times=1):
        """Call `action()` when such a call has arrived. If it returns "drop", the call is lost and has no effect."""
        self._hooks.append(SimpleNamespace(moment="before", on=on, action=action, times=times))

    def after(self, on, action, times=1):
        """Call `action()` when it has taken effect and is not yet answered. With "drop" it never is."""
        self._hooks.append(SimpleNamespace(moment="after", on=on, action=action, times=times))

    def fail(self, on="any", status=502, message="Server Error", times=1, headers=(), after=False):
        """With `after`, the call takes effect all the same."""
        answer = Answer(status, message, headers)
        (self.after if after else self.before)(on, lambda: answer, times)

    def limit(self, kind="primary", status=403, wait_s=600, on="any", times=1):
        """A secondary limit with no `wait_s` has no header that says so."""
        reset = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(self.now().timestamp()) + (wait_s or 0)}
        secondary = {"X-RateLimit-Remaining": 4000} | ({"Retry-After": wait_s} if wait_s else {})
        message = "API rate limit exceeded" if kind == "primary" else "You have exceeded a secondary rate limit."
        self.fail(on, status, message, times, reset if kind == "primary" else secondary)

    def count(self, name):
        return sum(call.name == name for call in self.calls)

    def download_of(self, job):
        """On another origin, as at GitHub."""
        lines = (f"2026-01-02T03:04:05.{number:07}Z {line}\n" for number, line in enumerate(job.log.splitlines()))
        self._downloads[f"/{job.id}"] = "".join(lines).encode()
        return f"{self._servers[1].url}/{job.id}?signature=s3cret"

    def close(self):
        """Fails if any request or reply broke a schema, or a hook raised."""
        for server in self._servers:
            server.shutdown()
            server.server_close()
        assert not self._faults, "\n".join(self._faults)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _guarded(self, respond):
        def guarded(call):
            self.calls.append(call)
            try:
                try:
                    status, headers, body = respond(call)
                except Answer as answer:
                    status, headers, body = replies.refusal(call, answer)
            except _Dropped:
                return None
            except BaseException:
                self._faults.append(traceback.format_exc())
                return 400, {}, json.dumps({"message": f"The stand-in: {self._faults[-1][-250:]}"}).encode()
            return status, {"Date": format_datetime(self.now().astimezone(UTC), usegmt=True), **headers}, body

        return guarded

    def _download(self, call):
        call.name = "download"
        assert "Authorization" not in call.headers, "the token followed a redirect"
        return self._hooked(call, lambda: (200, {}, self._downloads[call.path]))

    def _respond(self, call):
        if match := re.fullmatch(r"/([^/]+/.+?)(?:\.git)?(/info/refs|/git-\w+-pack)", call.path):
            call.name = "push" if match[2] == "/git-receive-pack" and call.data != b"0000" else "fetch"
            if call.name == "push" and not self.repos[match[1].lower()].may_push:
                return 403, {}, b""
            return self._hooked(call, lambda: git_backend(self.repos[match[1].lower()].git, call, match[2]))
        return self._answer(call)

    def _answer(self, call):
        if call.path == "/api/graphql":
            call.name = "graphql"
        else:
            replies.route(call)
        if call.headers.get("Authorization", "").partition(" ")[2] != self.token:
            raise Answer(401, "Bad credentials")
        return self._hooked(call, lambda: self._api(call))

    def _api(self, call):
        repos = self.repos
        if call.name not in WRITES and self._stale_reads:
            repos, self._stale_reads = self._stale, self._stale_reads - 1
        if call.name == "graphql":
            return 200, {}, json.dumps(graph.answer(self, repos, json.loads(call.data))).encode()
        return replies.success(self, repos, call)

    def _hooked(self, call, respond):
        self._run_hooks("before", call)
        writes = call.name in (*WRITES, "push")
        with self.lock:
            for repo in self.repos.values() if writes or "pull" in call.name else ():
                repo.refresh()
            earlier = copy.deepcopy(self.repos, {id(self): self}) if writes and self.lag else None
            reply = respond()
            if writes:
                self.writes[call.name] += 1
                self._stale, self._stale_reads = earlier, self.lag
        self._run_hooks("after", call)
        return reply

    def _run_hooks(self, moment, call):
        kinds = () if call.name in ("push", "fetch") else ("any", "write" if call.name in WRITES else "read")
        for hook in list(self._hooks):
            if hook.moment == moment and hook.on in (call.name, *kinds) and hook.times > 0:
                hook.times -= 1
                outcome = hook.action()
                if isinstance(outcome, Answer):
                    raise outcome
                if outcome == "drop":
                    raise _Dropped


class _Dropped(Exception):
    pass
