"""Reading the dashboard's pages without a browser."""

import html
import re


def text_of(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def opened_at(reply):
    return re.search(r'name="opened_at" value="([^"]*)"', reply.text)[1]


def path_of(owner):
    """The path of goal g's page."""
    return f"/p/{owner.json('connect')['project_id']}/g"
