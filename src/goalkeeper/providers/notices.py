"""A notice to the owner's destinations. No service can be asked whether it got one, so receipts are kept."""

from pathlib import Path
from typing import Any

from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.providers import notify
from goalkeeper.providers.base import Effect, ProviderError, Query, Surroundings, not_offered
from goalkeeper.store.home import Home


class SendNotice(Effect, frozen=True):
    provider = "notice"
    title: str
    body: str


class Notices:
    def __init__(self, surroundings: Surroundings) -> None:
        self._home = Home.from_environment(surroundings.env)
        self._now = surroundings.now

    def observe(self, query: Query[Any]) -> Any:
        raise not_offered(query)

    def act(self, effect: Effect, marker: str) -> None:
        if not isinstance(effect, SendNotice):
            raise not_offered(effect)
        if not (receipts := self._receipts(marker)):
            raise ProviderError("no_destination", "A notice has nowhere to go.", "Run: goalkeeper notify add URL")
        failed = []
        for url, receipt in receipts.items():
            if receipt.exists() or notify.send(url, effect.title, effect.body):
                receipt.parent.mkdir(exist_ok=True)
                receipt.touch()
            else:
                failed.append(notify.shown(url))
        if failed:  # one that was given up on may still arrive
            problem, hint = f"The notice was not delivered to {', '.join(failed)}.", "Try: goalkeeper notify test"
            raise ProviderError("not_delivered", problem, hint, retry_at=self._now(), may_have_acted=True)

    def read_back(self, effect: Effect, marker: str) -> Observation:
        receipts = self._receipts(marker)
        met = bool(receipts) and all(receipt.exists() for receipt in receipts.values())
        return Observation(met, marker * met, f"Accepted by {', '.join(map(notify.shown, receipts))}." * met)

    def _receipts(self, marker: str) -> dict[str, Path]:
        urls = notify.Destinations(self._home.destinations).urls()
        return {url: self._home.path / "notices" / f"{marker}-{notify.fingerprint(url)}" for url in urls}
