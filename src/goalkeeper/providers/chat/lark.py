"""Lark and Feishu, over their long connection."""

import json
import logging
import re
from typing import Any

import lark_oapi
from lark_oapi.api.im import v1 as im
from lark_oapi.event.callback.model.p2_card_action_trigger import P2CardActionTrigger, P2CardActionTriggerResponse

from goalkeeper.providers.chat.base import TIMEOUT_S, Card, Channel, Chat, Hear, Heard

_MENTION = re.compile(r"@_user_\d+")  # stands for the bot's name in a reply


class Lark(Chat):
    limit = 24_000  # a card may have 30 KB, with its layout

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        logging.getLogger("Lark").disabled = True  # it writes to standard output
        self._app, self._secret = channel.secrets["LARK_APP_ID"], channel.secrets["LARK_APP_SECRET"]
        self._domain = (channel.api or lark_oapi.LARK_DOMAIN).rstrip("/")
        builder = lark_oapi.Client.builder().app_id(self._app).app_secret(self._secret)
        self._messages = builder.domain(self._domain).timeout(TIMEOUT_S).build().im.v1.message

    def size(self, text: str) -> int:
        """A card travels as JSON inside JSON."""
        return len(json.dumps(json.dumps(text, ensure_ascii=False)))

    def send(self, card: Card, reply_to: str | None = None) -> str:
        card = self.fitted(card)
        elements = [{"tag": "div", "text": _plain(text)} for text in (card.head, card.body, card.foot) if text]
        buttons = [{"tag": "button", "text": _plain(each.label), "value": {"do": each.data}} for each in card.buttons]
        row = [{"tag": "action", "actions": buttons}] if buttons else []
        content = json.dumps({"elements": [*elements, *row]}, ensure_ascii=False)
        if reply_to:
            reply = im.ReplyMessageRequestBody.builder().msg_type("interactive").content(content).build()
            sent = self._messages.reply(
                im.ReplyMessageRequest.builder().message_id(reply_to).request_body(reply).build()
            )
        else:
            body = im.CreateMessageRequestBody.builder().receive_id(self.channel.to).msg_type("interactive")
            request = im.CreateMessageRequest.builder().receive_id_type("chat_id")
            sent = self._messages.create(request.request_body(body.content(content).build()).build())
        if not sent.success():
            raise ConnectionError(f"{sent.msg} (code {sent.code})")
        return str(sent.data.message_id)

    def listen(self, hear: Hear) -> None:
        def on_press(press: P2CardActionTrigger) -> P2CardActionTriggerResponse:
            event, button = press.event, (press.event.action.value or {}).get("do", "")
            answer = hear(Heard(press.header.event_id, event.operator.open_id, event.context.open_message_id, button))
            return P2CardActionTriggerResponse({"toast": {"type": "info", "content": answer}} if answer else {})

        def on_message(received: im.P2ImMessageReceiveV1) -> None:
            message, person = received.event.message, received.event.sender.sender_id.open_id
            if message.parent_id and message.message_type == "text":
                text = _MENTION.sub("", json.loads(message.content)["text"])
                if answer := hear(Heard(message.message_id, person, message.parent_id, text=text)):
                    self.send(Card(answer), message.message_id)

        handler = lark_oapi.EventDispatcherHandler.builder("", "").register_p2_card_action_trigger(on_press)
        handler = handler.register_p2_im_message_receive_v1(on_message).build()
        lark_oapi.ws.Client(self._app, self._secret, event_handler=handler, domain=self._domain).start()


def _plain(text: str) -> dict[str, Any]:
    return {"tag": "plain_text", "content": text}
