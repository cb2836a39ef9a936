"""Telegram's Bot API, by long polling. It keeps an update for a day, or until a later one is asked for."""

import logging
from contextlib import suppress

import telebot
from telebot import types

from goalkeeper.providers.chat.base import TIMEOUT_S, Card, Channel, Chat, Hear, Heard

POLL_S = 25


class Telegram(Chat):
    limit = 4096

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        telebot.logger.setLevel(logging.CRITICAL)  # its messages quote the token
        if channel.api:
            telebot.apihelper.API_URL = channel.api.rstrip("/") + "/bot{0}/{1}"
        self._bot = telebot.TeleBot(channel.secrets["TELEGRAM_BOT_TOKEN"], threaded=False)

    def send(self, card: Card, reply_to: str | None = None) -> str:
        """The body goes as a code block, in which Telegram finds no links, mentions or commands."""
        card = self.fitted(card._replace(body=card.body.strip()))
        as_code = types.MessageEntity("pre", self.size(card.head) + 2, self.size(card.body))
        keys = [[types.InlineKeyboardButton(button.label, callback_data=button.data)] for button in card.buttons]
        sent = self._bot.send_message(
            self.channel.to,
            "\n\n".join(filter(None, (card.head, card.body, card.foot))),
            entities=[as_code] if card.body else None,
            reply_markup=types.InlineKeyboardMarkup(keys) if keys else None,
            reply_parameters=types.ReplyParameters(int(reply_to), allow_sending_without_reply=True)
            if reply_to
            else None,
            link_preview_options=types.LinkPreviewOptions(is_disabled=True),
            timeout=TIMEOUT_S,
        )
        return str(sent.message_id)

    def listen(self, hear: Hear) -> None:
        offset, wanted = None, ["message", "callback_query"]
        while True:
            for update in self._bot.get_updates(offset, allowed_updates=wanted, long_polling_timeout=POLL_S):
                heard = self._heard_in(update)
                answer = hear(heard) if heard else None
                if update.callback_query:
                    with suppress(telebot.apihelper.ApiTelegramException):  # a press that has waited is too old for it
                        self._bot.answer_callback_query(update.callback_query.id)
                if heard and answer:
                    self.send(Card(answer), heard.message)
                offset = update.update_id + 1

    def _heard_in(self, update: types.Update) -> Heard | None:
        """Message ids count within one chat, so what comes from another is passed over."""
        name, press, reply = str(update.update_id), update.callback_query, update.message
        if press and press.message and str(press.message.chat.id) == self.channel.to:
            return Heard(name, str(press.from_user.id), str(press.message.message_id), button=press.data or "")
        if reply and reply.reply_to_message and reply.from_user and str(reply.chat.id) == self.channel.to:
            return Heard(name, str(reply.from_user.id), str(reply.reply_to_message.message_id), text=reply.text or "")
        return None
