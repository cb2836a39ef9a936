"""Where credentials are kept, in files and in variables."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from goalkeeper.sandbox.places import real, runtime_folder, setting, user_home, within, xdg_home

_OF_GOALKEEPER = ("GOALKEEPER_STORE", "GOALKEEPER_URL", "GOALKEEPER_TOKEN")
_OF_FORGES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN")
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|PASS|PAT|AUTH|CREDS|CREDENTIALS?|COOKIE|WEBHOOK|DSN)(?:$|_)"
    r"|(?:TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|ASKPASS|_PWD)(?:$|_)",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"GIT_CONFIG_KEY_\d+")  # git does not start with one of its settings missing

_LIBPQ_FILES = {"PGPASSFILE": ".pgpass", "PGSERVICEFILE": ".pg_service.conf", "PGSSLKEY": ".postgresql/postgresql.key"}
_IN_THE_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".netrc", ".git-credentials", ".git-credential-cache", ".pki"),
    *(".cache/git/credential", ".local/share/keyrings", ".local/share/python_keyring", ".local/share/kwalletd"),
    *(".aws", ".azure", ".kube", ".oci", ".boto", ".s3cfg", ".databrickscfg", ".vault-token", ".fly/config.yml"),
    *(".docker/config.json", ".terraform.d/credentials.tfrc.json", ".terraformrc", ".pulumi/credentials.json"),
    *(".pypirc", ".gem/credentials", ".local/share/gem/credentials", ".local/share/uv/credentials", ".hex/hex.config"),
    *(".composer/auth.json", ".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".kaggle", ".mozilla"),
    *(*_LIBPQ_FILES.values(), ".my.cnf", ".mylogin.cnf", ".thunderbird"),
    *(".bash_history", ".zsh_history", ".1password", "snap/firefox", "snap/chromium", ".var/app"),
    *("Library/Keychains", "Library/Cookies", "Library/Safari", "Library/Application Support/Google/Chrome"),
    *(f"Library/Application Support/{name}" for name in ("Firefox", "BraveSoftware", "Microsoft Edge", "Arc")),
    *(".claude.json", ".gemini/oauth_creds.json", ".gemini/.env", ".local/share/opencode/auth.json"),
)
_IN_THE_SETTINGS = (
    *("gh", "hub", "glab-cli", "git/credentials", "gcloud", "doctl", "hcloud", "rclone", "op", "sops", "netlify"),
    *("containers/auth.json", "helm/registry", "pypoetry/auth.toml", "composer/auth.json", "github-copilot"),
    *("google-chrome", "chromium", "BraveSoftware", "microsoft-edge", "vivaldi", "mozilla", "cursor/auth.json"),
)
_IN_THE_RUNTIME_FOLDER = ("gnupg", "keyring", "gcr", "ssh-agent.socket", "openssh_agent", "containers/auth.json")
# A variable that moves a folder, the folder's usual place in the home, and the secrets in it.
_IN_A_MOVABLE_FOLDER = (
    ("CARGO_HOME", ".cargo", ("credentials", "credentials.toml")),
    ("DOCKER_CONFIG", ".docker", ("config.json",)),
    ("CODEX_HOME", ".codex", ("auth.json", ".credentials.json", ".env")),
    ("CLAUDE_CONFIG_DIR", ".claude", (".credentials.json", ".claude.json", "backups")),
    ("DSH_HOME", ".dsh", (".credentials.yaml", ".env")),
    ("XDG_DATA_HOME", ".local/share", ("opencode/auth.json", "keyrings")),
)
_NAMED_BY = (
    *("SSH_AUTH_SOCK", "GNUPGHOME", "NETRC", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "KUBECONFIG", "AZURE_CONFIG_DIR"),
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "CLOUDSDK_CONFIG"),
    *("GOOGLE_APPLICATION_CREDENTIALS", *_LIBPQ_FILES),
)


def credentials(env: Mapping[str, str]) -> tuple[Path, ...]:
    """Find the credentials that exist, both where the variables say and where they would be without them."""
    user, runtime = user_home(env), runtime_folder(env)
    places = [f"{user}/{name}" for name in _IN_THE_HOME] + [f"{runtime}/{name}" for name in _IN_THE_RUNTIME_FOLDER]
    places += [
        f"{folder}/{name}" for folder in (xdg_home(env, "CONFIG"), user / ".config") for name in _IN_THE_SETTINGS
    ]
    for variable, usual, names in _IN_A_MOVABLE_FOLDER:
        places += [f"{each}/{name}" for each in (setting(env, variable, user / usual), user / usual) for name in names]
    places += [path for name in _NAMED_BY for path in env.get(name, "").split(os.pathsep) if os.path.isabs(path)]
    found = dict.fromkeys(map(real, filter(os.path.exists, dict.fromkeys(places))))
    return tuple(path for path in found if not within(real(user), path) and not within(path, Path("/dev")))


def own_credentials(env: Mapping[str, str]) -> set[Path]:
    """GitHub's sign-in, and the files that may hold the store's password. No wider opening takes them in."""
    user = user_home(env)
    of_github = (
        xdg_home(env, "CONFIG") / "gh",
        user / ".config/gh",
        setting(env, "GH_CONFIG_DIR", user / ".config/gh"),
    )
    files = _LIBPQ_FILES.items() if env.get("GOALKEEPER_STORE") else ()
    return set(map(real, (*of_github, *(setting(env, variable, user / name) for variable, name in files))))


def without_credentials(env: Mapping[str, str]) -> dict[str, str]:
    """Give the environment less Goalkeeper's own credentials and the forges'."""
    return {name: value for name, value in env.items() if name not in _OF_FORGES and not _is_goalkeepers(name, env)}


def split_secrets(env: Mapping[str, str], opened: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The variables that are passed on, and those that are withheld until someone opens them. Ours are in neither."""
    passed: dict[str, str] = {}
    withheld: dict[str, str] = {}
    for name, value in env.items():
        if not _is_goalkeepers(name, env):
            is_secret = _SECRET_NAME.search(name) and not _HARMLESS_NAME.fullmatch(name)
            (withheld if is_secret and not is_named(name, opened) else passed)[name] = value
    return passed, withheld


def is_named(variable: str, patterns: Iterable[str]) -> bool:
    """Say whether a pattern opens this variable. GitHub's tokens are opened only by their whole name."""
    return variable in patterns if variable in _OF_FORGES else any(fnmatchcase(variable, each) for each in patterns)


def _is_goalkeepers(name: str, env: Mapping[str, str]) -> bool:
    return name in _OF_GOALKEEPER or (name == "PGPASSWORD" and bool(env.get("GOALKEEPER_STORE")))
