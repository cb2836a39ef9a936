"""Finding the token for a site. Nobody gets one that was not meant for them, whatever URL was typed."""

import subprocess
from collections.abc import Mapping

from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.failures import BadToken
from goalkeeper.sandbox.credentials import without_credentials

GH_TIMEOUT_S = 20
_PUBLIC = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def find_token(address: Address, env: Mapping[str, str]) -> str:
    given = (env.get(name, "").strip() for name in _variables(address, env))
    token = next(filter(None, given), None) or _kept_by_gh(address.host, env)
    if not token:
        raise BadToken("no_github_token", f"There is no token for {address.host}.", how_to_sign_in(address))
    if not (token.isascii() and token.isprintable()) or " " in token:
        message = f"The token for {address.host} holds characters that no token has."
        raise BadToken("bad_github_token", message, how_to_sign_in(address))
    return token


def how_to_sign_in(address: Address) -> str:
    variables = "GH_TOKEN" if address.hosted else f"GH_HOST={address.host} and GH_ENTERPRISE_TOKEN"
    return f"Set {variables}, or run: gh auth login --hostname {address.host}"


def _variables(address: Address, env: Mapping[str, str]) -> tuple[str, ...]:
    """Give the variables that may hold this site's token.

    They are gh's, except that gh gives the Enterprise token to any host, and here the host must be named.
    """
    job_api = env.get("GITHUB_API_URL", "").lower().rstrip("/")  # in Actions, GITHUB_TOKEN is for that site
    if address.hosted:
        return _PUBLIC if job_api in ("", address.api) else ("GH_TOKEN",)
    if job_api == address.api:
        return _ENTERPRISE + _PUBLIC
    return _ENTERPRISE if env.get("GH_HOST", "").lower() == address.host else ()


def _kept_by_gh(host: str, env: Mapping[str, str]) -> str:
    command = ["gh", "auth", "token", "--hostname", host]
    try:  # with the variables, gh would only hand them back
        done = subprocess.run(
            command, env=without_credentials(env), stdin=subprocess.DEVNULL, capture_output=True, timeout=GH_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
