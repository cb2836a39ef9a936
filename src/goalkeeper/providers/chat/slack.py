"""Slack, in Socket Mode."""

import html
import logging
import threading
from typing import Any

from slack_sdk import WebClient
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from goalkeeper.providers.chat.base import TIMEOUT_S, Card, Channel, Chat, Hear, Heard

SECTION_CHARACTERS = 1500  # a section holds 3,000, and Slack may count some characters twice
PING_S = 2  # a lost connection is noticed this soon


class Slack(Chat):
    limit = 12_000

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        logging.getLogger("slack_sdk").setLevel(logging.CRITICAL)
        api = channel.api.rstrip("/") + "/" if channel.api else WebClient.BASE_URL
        self._web = WebClient(channel.secrets["SLACK_BOT_TOKEN"], base_url=api, timeout=TIMEOUT_S)

    def send(self, card: Card, reply_to: str | None = None) -> str:
        card = self.fitted(card)
        parts = (card.head, card.body, card.foot)
        texts = [part[at : at + SECTION_CHARACTERS] for part in parts for at in range(0, len(part), SECTION_CHARACTERS)]
        blocks: list[dict[str, Any]] = [{"type": "section", "text": _plain(text)} for text in texts]
        if card.buttons:
            buttons = [{"type": "button", "text": _plain(each.label), "action_id": each.data} for each in card.buttons]
            blocks.append({"type": "actions", "elements": buttons})
        sent = self._web.chat_postMessage(
            channel=self.channel.to,
            text=html.escape(card.head, quote=False),  # for the phone's lock screen
            blocks=blocks,
            thread_ts=reply_to,
            mrkdwn=False,
            unfurl_links=False,
            unfurl_media=False,
        )
        return str(sent["ts"])

    def listen(self, hear: Hear) -> None:
        def on_request(client: BaseSocketModeClient, request: SocketModeRequest) -> None:
            heard = self._heard_in(request.payload)
            answer = hear(heard) if heard else None
            try:
                client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
            finally:
                if heard and answer:
                    self.send(Card(answer), heard.message)

        token = self.channel.secrets["SLACK_APP_TOKEN"]
        client = SocketModeClient(token, web_client=self._web, concurrency=1, ping_interval=PING_S)
        client.socket_mode_request_listeners.append(on_request)
        try:
            client.connect()
            threading.Event().wait()  # the client reconnects by itself
        finally:
            client.close()

    def _heard_in(self, payload: dict[str, Any]) -> Heard | None:
        event = payload.get("event", {})
        if payload.get("type") == "block_actions" and payload["container"].get("channel_id") == self.channel.to:
            action, message = payload["actions"][0], payload["container"]["message_ts"]
            return Heard(action["action_ts"], payload["user"]["id"], message, button=action["action_id"])
        is_a_persons = event.get("subtype") in (None, "thread_broadcast") and "bot_id" not in event
        if is_a_persons and event.get("channel") == self.channel.to and event.get("thread_ts"):
            return Heard(event["ts"], event["user"], event["thread_ts"], text=html.unescape(event.get("text", "")))
        return None


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}
