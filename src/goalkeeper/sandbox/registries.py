"""What the settings of package managers say: their mirrors and private registries, proxies and tokens."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from goalkeeper.sandbox import network
from goalkeeper.sandbox.places import setting, text_of, user_home, xdg_home

_PUBLIC = (*network.REGISTRIES, "github.com", "gitlab.com")  # `npm.pkg.github.com` is a private one
_OF_THE_MACHINE = ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/usr/local/etc/npmrc")
_IN_THE_HOME = (
    *(".pip/pip.conf", ".yarnrc", ".bunfig.toml", ".condarc", ".bundle/config", ".m2/settings.xml"),
    *(".gradle/init.gradle", "Library/Application Support/pip/pip.conf", "Library/Application Support/go/env"),
)
_IN_THE_SETTINGS = ("pip/pip.conf", "uv/uv.toml", "pypoetry/config.toml", "pnpm/rc", "go/env")
_IN_A_PROJECT = (
    *("pyproject.toml", "uv.toml", "uv.lock", "Pipfile", "requirements*.txt", ".venv/pip.conf", ".npmrc", ".yarnrc*"),
    *("package-lock.json", "yarn.lock", "bunfig.toml", ".cargo/config*", "Gemfile"),
)
_VARIABLE = re.compile(
    r"(?:PIP|UV|PDM|POETRY|NPM_CONFIG|YARN|BUN_CONFIG|COREPACK|CARGO|RUSTUP)_\w*(?:INDEX|REGISTRY|URL|LINKS|SERVER)\w*"
    r"|GOPROXY|GOSUMDB|\w+_MIRROR",
    re.IGNORECASE,
)
_TOKEN_VARIABLE = re.compile(r"UV_INDEX_\w+|CARGO_REGISTRIES_\w+|POETRY_HTTP_BASIC_\w+|YARN_NPM_AUTH_\w+")
# One pattern reads INI, TOML, YAML, JSON and XML alike: a key that names a place, then its URLs.
_PLACE = re.compile(
    r"""(?:url|endpoint|registry|registryserver|index|links|goproxy|resolved|source|(?<!\S)-i)"""
    r"""["']?[ \t]*[=:> ]((?:[\s\["',|]*(?:\w+\+)?(?:https?|wss?)://[^\s"',|<]+)+)""",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"^[ \t]*(?:#|;|// ).*", re.MULTILINE)
_PROXY = re.compile(r"""^[ \t]*(?:https?-?)?proxy[ \t]*[=:][ \t]*["']?([\w.-]+:[^\s"']+)""", re.I | re.MULTILINE)
_TOKEN_LINE = re.compile(r"^.*(?:_auth|_password|npmAuth(?:Token|Ident)).*$", re.IGNORECASE | re.MULTILINE)


def places_in(settings: str) -> list[str]:
    return [address for urls in _PLACE.findall(_COMMENT.sub("", settings)) for address in network.addresses_in(urls)]


class Registries:
    """The user's own registries. No turn can write these settings, so they are read anew for each run."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, user = env, user_home(env)
        self.npmrc = setting(env, "npm_config_userconfig", setting(env, "NPM_CONFIG_USERCONFIG", user / ".npmrc"))
        self._mixed = {path: text_of(path) for path in (self.npmrc, user / ".yarnrc.yml")}
        cargo = setting(env, "CARGO_HOME", user / ".cargo")
        files = [*map(Path, _OF_THE_MACHINE), cargo / "config.toml", cargo / "config"]
        files += [
            *(user / name for name in _IN_THE_HOME),
            *(xdg_home(env, "CONFIG") / name for name in _IN_THE_SETTINGS),
        ]
        files += [Path(env[name]) for name in ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "GOENV") if env.get(name)]
        self._settings = "\n".join([*self._mixed.values(), *map(text_of, files)])

    def addresses(self) -> list[str]:
        named = (value for name, value in self._env.items() if _VARIABLE.fullmatch(name))
        return [*places_in(self._settings), *network.addresses_in(" ".join(named))]

    def proxy(self) -> str:
        named = (value for name, value in self._env.items() if name.upper() in ("PIP_PROXY", "NPM_CONFIG_HTTPS_PROXY"))
        return next(iter([*named, *_PROXY.findall(self._settings)]), "")

    def without_tokens(self) -> dict[Path, str]:
        """The files that hold tokens among settings that an install needs, each with only the settings."""
        return {path: _TOKEN_LINE.sub("", text) for path, text in self._mixed.items() if _TOKEN_LINE.search(text)}

    def tokens(self, project: Path, hidden: Iterable[Path], withheld: Iterable[str]) -> tuple[list[Path], list[str]]:
        """Which of these files and variables let an install into a private registry."""
        settings = f"{self._settings}\n{_settings_of(project)}"
        named = {*self.addresses(), *places_in(settings)}
        private = {each.partition(":")[0] for each in named if not network.is_among(each, _PUBLIC)}

        def serves_one(path: Path) -> bool:
            text = "\n".join(_TOKEN_LINE.findall(text_of(path))) if path == self.npmrc else text_of(path)
            return any(host in text for host in private) or "[registries." in text or "[http-basic." in text

        names = (".netrc", ".npmrc", ".yarnrc.yml", "credentials.toml", "auth.toml")
        files = [path for path in hidden if (path.name in names or path == self.npmrc) and serves_one(path)]
        variables = [name for name in withheld if _TOKEN_VARIABLE.fullmatch(name) or f"${{{name}}}" in settings]
        return (files, variables) if private else ([], [])


def of_project(root: Path) -> list[str]:
    """Give the addresses in a project's settings. An agent can edit these, so they count only at a goal's start."""
    return places_in(_settings_of(root))


def _settings_of(root: Path) -> str:
    return "\n".join(text_of(path) for pattern in _IN_A_PROJECT for path in sorted(root.glob(pattern)))
