"""`goalkeeper notify`: where to tell the owner that a goal needs them."""

import argparse

from goalkeeper.cli.verb import Verb
from goalkeeper.errors import BadInput, Refused
from goalkeeper.providers import notify


class ListDestinations(Verb):
    """List where you are told."""

    of_goal = False

    def change(self, destinations: notify.Destinations) -> None:
        """Listing changes nothing."""

    def execute(self) -> int:
        if not self.session.is_worker:
            self.session.require_owner()
        destinations = notify.Destinations(self.session.home.destinations)
        self.change(destinations)
        rows = [
            {"number": n, "url": notify.shown(url), "id": notify.fingerprint(url)}
            for n, url in enumerate(destinations.urls(), 1)
        ]
        lines = [f"{row['number']}  {row['url']} ({row['id']})" for row in rows] or ["Nobody is notified."]
        is_unused = self.session.home.servers is not None and not self.session.is_worker
        self.show(rows, lines + ["A team's notifications are sent by its workers, so add these there."] * is_unused)
        return 0


class AddDestination(ListDestinations):
    """Be told when a goal needs you: Slack, Lark, email, a webhook."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("url", help="an apprise URL, such as slack://…, lark://…, mailto://… or json://…")

    def change(self, destinations: notify.Destinations) -> None:
        self.session.home.make()
        destinations.add(self.args.url)


class RemoveDestination(ListDestinations):
    """Stop being told there."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("number", type=int, help="see `goalkeeper notify list`")

    def change(self, destinations: notify.Destinations) -> None:
        destinations.remove(self.args.number)


class TryDestinations(ListDestinations):
    """Send a test to each."""

    def change(self, destinations: notify.Destinations) -> None:
        if not destinations.urls():
            raise BadInput("no_destination", "Nobody is notified.", "Add a URL with `goalkeeper notify add`.")
        failed = [
            notify.shown(url) for url in destinations.urls() if not notify.send(url, "Goalkeeper", "This is a test.")
        ]
        if failed:
            raise Refused(
                "not_delivered", f"The test did not reach {', '.join(failed)}.", "Check the URL and the network."
            )
