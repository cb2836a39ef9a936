"""A team: a git remote, and members who each have a clone, a state folder and a token of their own."""

import select
import shutil
import socket
import threading
from contextlib import suppress
from subprocess import TimeoutExpired
from urllib.parse import urlsplit

import psutil

from support.owner import Owner, wait_for


class Member(Owner):
    """With a remote that has commits, it starts from a clone of it."""

    daemon = None

    def __init__(self, team, name, role, **token):
        (team.folder / name).mkdir()
        super().__init__(team.folder / name, git=not team.members)
        self.outbox = team.outbox
        self.token = team.server.token(role, f"{name}-{team.folder.name[-20:]}".replace("_", "-"), **token)
        self.env |= {"GOALKEEPER_URL": team.server.url, "GOALKEEPER_TOKEN": self.token}
        self.env |= {"OUTBOX": str(team.outbox), "MEMBER": name}
        if team.members:
            shutil.rmtree(self.repo)
            self.repo.mkdir()
            self.git("clone", "-q", str(team.remote), ".")
        else:
            self.git("init", "-q", "--bare", "-b", "main", str(team.remote))
            self.git("remote", "add", "origin", str(team.remote))
            self.git("push", "-q", "origin", "main")

    def work(self, *flags):
        """Start its daemon. What that says is in `said`."""
        with (self.folder / "said").open("a") as said:
            self.daemon = self.spawn("daemon", *flags, stdout=said, stderr=said)
        return self

    def wind_up(self):
        """A worker with agents must end them, since they have no wall to die with. An idle one is slow to notice."""
        with suppress(psutil.NoSuchProcess):
            is_idle = self.daemon.poll() is None and not self.started_for_work()
            self.daemon.kill() if is_idle else self.daemon.terminate()

    def started_for_work(self):
        """The processes below its daemon, less the warm one, which ends by itself when the daemon does."""
        found = []
        for process in psutil.Process(self.daemon.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "goalkeeper.cli.warm_server" not in process.cmdline():
                    found.append(process)
        return found

    @property
    def said(self):
        return (self.folder / "said").read_text()

    def history(self):
        with self.project() as project:
            return list(project.goal().history())

    def on_branch(self, path, goal="g"):
        return self.git(
            "--git-dir", self.git("remote", "get-url", "origin").strip(), "show", f"goalkeeper/{goal}:{path}"
        )

    def wait_until(self, state, timeout_s=120):
        with self.project() as project:
            wait_for(lambda: project.goal().status().state == state, timeout_s)


class Team:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.remote, self.outbox = folder / "remote.git", folder / "outbox"
        self.outbox.mkdir()
        self.members = []
        self.owner = self.join("olive", "owner")

    def join(self, name, role, **token):
        self.members.append(Member(self, name, role, **token))
        return self.members[-1]

    def worker(self, name="w1", *flags, **env):
        member = self.join(name, "worker")
        member.env |= env
        return member.work(*flags)

    def close(self):
        for member in self.members:
            if member.daemon:
                member.wind_up()
        for member in self.members:
            with suppress(TimeoutExpired):
                member.daemon and member.daemon.wait(20)
            member.close()
        for said in self.folder.glob("*/said"):
            print(said, said.read_text()[-6000:], sep="\n")  # shown if the test fails
            assert "Traceback" not in said.read_text()


class Cable:
    """Carries connections to a server, and can be pulled out, or lose the replies to some requests."""

    def __init__(self, url):
        self.is_cut = False
        self.loses = lambda request: False
        self._target = urlsplit(url).hostname, urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client):
        """While it is cut, what is sent vanishes and nothing comes back, as on a real network."""
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            request = b""
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                [source, *_], _, _ = select.select([client, server], [], [])
                if not (data := source.recv(1 << 16)) or (source is server and self.loses(request)):
                    return
                request = request + data if source is client else b""
                if not self.is_cut:
                    (server if source is client else client).sendall(data)
