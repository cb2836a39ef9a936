"""Scripted Telegram, Slack and Lark. Each holds a bot to its service's protocol and limits, and plays the people.

What a person does is delivered until the bot has acknowledged it. `drop_next` cuts the connection in place of the next
delivery's acknowledgement, as a network that fails at the worst moment would.
"""

import json
import threading
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from support.owner import wait_for


class Posted(NamedTuple):
    id: str
    text: str
    buttons: dict  # what each label sends back
    reply_to: str | None = None


class ScriptedChat:
    def __init__(self):
        self.posted, self.faults, self.waiting, self.drop_next, self.drops = [], [], [], False, 0
        self.serial, self._closed = count(1), threading.Event()
        chat = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, address = self.rfile.read(int(self.headers.get("Content-Length") or 0)), urlsplit(self.path)
                is_json = body.startswith(b"{")
                given = dict(parse_qsl(address.query)) | (
                    json.loads(body) if is_json else dict(parse_qsl(body.decode()))
                )
                try:
                    answer = chat.call(address.path, given, self.headers, len(body))
                except AssertionError as fault:
                    chat.faults.append(f"{address.path}: {fault}")
                    answer = 400, {"ok": False, "code": 400, "error_code": 400, "description": str(fault)}
                if answer is None:
                    return
                content = json.dumps(answer[1]).encode()
                self.send_response(answer[0])
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def do_GET(self):
                self.do_POST()

            def log_message(self, *_):
                pass

        self._web = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._web.handle_error = lambda *_: None  # a bot that has ended
        self._sockets = serve(self._deliver_over, "127.0.0.1", 0, compression=None, close_timeout=0.1)
        self.api = f"http://127.0.0.1:{self._web.server_port}"
        self.socket_url = f"ws://127.0.0.1:{self._sockets.socket.getsockname()[1]}/link?device_id=1&service_id=1"
        for server in (self._web, self._sockets):
            threading.Thread(target=server.serve_forever, daemon=True).start()

    def close(self):
        self._closed.set()
        self._web.shutdown()
        self._web.server_close()
        self._sockets.shutdown()

    def card(self, words):
        return wait_for(lambda: next((each for each in self.posted[::-1] if words in each.text), None), 120)

    def post(self, text, buttons, reply_to=None):
        self.posted.append(Posted(self.message_id(next(self.serial)), text, buttons, reply_to))
        return self.posted[-1].id

    def press(self, person, card, label):
        return self._answer_to(self.pressing(person, card, card.buttons[label], next(self.serial)))

    def reply(self, person, card, text):
        return self._answer_to(self.replying(person, card, text, next(self.serial)))

    def _answer_to(self, delivery):
        known = len(self.posted)
        self.waiting.append(delivery)
        wait_for(lambda: not self.waiting, 120)
        return wait_for(lambda: next((each.text for each in self.posted[known:] if each.reply_to), None))

    def dropped(self):
        was_due, self.drop_next = self.drop_next, False
        self.drops += was_due
        return was_due

    def _deliver_over(self, socket):
        try:
            while not self._closed.wait(0.02):
                if self.waiting:
                    socket.send(self.framed(delivery := self.waiting[0]))
                    while not self.acknowledges(socket.recv(timeout=60), delivery):
                        pass
                    if self.dropped():
                        return
                    self.waiting.pop(0)
        except ConnectionClosed:
            return


class Telegram(ScriptedChat):
    name, to, owner, stranger = "telegram", "-100", "7", "8"
    secrets = {"TELEGRAM_BOT_TOKEN": "123:telegram-secret"}
    message_id = str

    def call(self, path, given, headers, size):
        token, _, method = path.removeprefix("/bot").partition("/")
        if token != self.secrets["TELEGRAM_BOT_TOKEN"]:
            return 401, {"ok": False, "error_code": 401, "description": "Unauthorized"}
        if method == "getUpdates":
            confirmed = [each for each in self.waiting if each["update_id"] < int(given.get("offset", 0))]
            if confirmed and self.dropped():
                return None
            self.waiting[:] = self.waiting[len(confirmed) :]
            self._closed.wait(0 if self.waiting else 0.1)
            return 200, {"ok": True, "result": list(self.waiting)}
        if method == "answerCallbackQuery":
            return 200, {"ok": True, "result": True}
        assert (method, given["chat_id"], "parse_mode" in given) == ("sendMessage", self.to, False)
        units = len(given["text"].encode("utf-16-le")) // 2
        assert 0 < units <= 4096, "message is too long"
        assert all(each["offset"] + each["length"] <= units for each in json.loads(given.get("entities", "[]")))
        assert json.loads(given["link_preview_options"])["is_disabled"]
        keys = [key for row in json.loads(given.get("reply_markup", "{}")).get("inline_keyboard", []) for key in row]
        assert all(0 < len(key["callback_data"].encode()) <= 64 for key in keys)
        reply_to = json.loads(given.get("reply_parameters", "{}")).get("message_id")
        posted = self.post(given["text"], {key["text"]: key["callback_data"] for key in keys}, reply_to)
        return 200, {"ok": True, "result": self._message(posted)}

    def pressing(self, person, card, data, serial):
        press = {"id": str(serial), "from": self._user(person), "chat_instance": "1", "data": data}
        return {"update_id": serial, "callback_query": press | {"message": self._message(card.id)}}

    def replying(self, person, card, text, serial):
        reply = {"from": self._user(person), "text": text, "reply_to_message": self._message(card.id)}
        return {"update_id": serial, "message": self._message(serial) | reply}

    def _message(self, number):
        return {"message_id": int(number), "date": 1_700_000_000, "chat": {"id": int(self.to), "type": "group"}}

    def _user(self, person):
        return {"id": int(person), "is_bot": False, "first_name": "Someone"}


class Slack(ScriptedChat):
    name, to, owner, stranger = "slack", "C01", "U07", "U08"
    secrets = {"SLACK_BOT_TOKEN": "xoxb-slack-secret", "SLACK_APP_TOKEN": "xapp-slack-secret"}

    def message_id(self, serial):
        return f"1700000000.{serial:06}"

    def call(self, path, given, headers, size):
        secret = self.secrets["SLACK_APP_TOKEN" if path == "/apps.connections.open" else "SLACK_BOT_TOKEN"]
        if headers["Authorization"] != f"Bearer {secret}":
            return 200, {"ok": False, "error": "invalid_auth"}
        if path == "/apps.connections.open":
            return 200, {"ok": True, "url": self.socket_url}
        assert (path, given["channel"], given["unfurl_links"]) == ("/chat.postMessage", self.to, False)
        assert len(given["blocks"]) <= 50
        assert "<" not in given["text"]
        texts = [block["text"] for block in given["blocks"] if block["type"] == "section"]
        buttons = [each for block in given["blocks"] for each in block.get("elements", [])]
        assert all(text["type"] == "plain_text" and 0 < len(text["text"]) <= 3000 for text in texts)
        assert all(len(each["text"]["text"]) <= 75 for each in buttons)
        labels = {each["text"]["text"]: each["action_id"] for each in buttons}
        posted = self.post("".join(text["text"] for text in texts), labels, given.get("thread_ts"))
        return 200, {"ok": True, "channel": self.to, "ts": posted}

    def pressing(self, person, card, data, serial):
        container = {"type": "message", "message_ts": card.id, "channel_id": self.to}
        action = {"type": "button", "action_id": data, "action_ts": self.message_id(serial)}
        payload = {"type": "block_actions", "user": {"id": person}, "container": container, "actions": [action]}
        return {"type": "interactive", "envelope_id": str(serial), "payload": payload}

    def replying(self, person, card, text, serial):
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        event = {"type": "message", "channel": self.to, "user": person, "text": text, "thread_ts": card.id}
        payload = {"type": "event_callback", "event": event | {"ts": self.message_id(serial)}}
        return {"type": "events_api", "envelope_id": str(serial), "payload": payload}

    framed = staticmethod(json.dumps)

    def acknowledges(self, message, delivery):
        return json.loads(message)["envelope_id"] == delivery["envelope_id"]


class Lark(ScriptedChat):
    name, to, owner, stranger = "lark", "oc_1", "ou_7", "ou_8"
    secrets = {"LARK_APP_ID": "cli_app", "LARK_APP_SECRET": "lark-secret"}

    def message_id(self, serial):
        return f"om_{serial}"

    def call(self, path, given, headers, size):
        if path == "/open-apis/auth/v3/tenant_access_token/internal":
            if given["app_secret"] != self.secrets["LARK_APP_SECRET"]:
                return 200, {"code": 10014, "msg": "app secret invalid"}
            return 200, {"code": 0, "tenant_access_token": "t-1", "expire": 7200}
        if path == "/callback/ws/endpoint":
            assert given["AppSecret"] == self.secrets["LARK_APP_SECRET"]
            pace = {"ReconnectCount": -1, "ReconnectInterval": 1, "ReconnectNonce": 0, "PingInterval": 120}
            return 200, {"code": 0, "data": {"URL": self.socket_url, "ClientConfig": pace}}
        assert (headers["Authorization"], given["msg_type"]) == ("Bearer t-1", "interactive")
        assert size <= 30_000, "the card is too large"
        reply_to = path.split("/")[-2] if path.endswith("/reply") else None
        assert reply_to or (given["receive_id_type"], given["receive_id"]) == ("chat_id", self.to)
        elements = json.loads(given["content"])["elements"]
        texts = [each["text"] for each in elements if each["tag"] == "div"]
        assert all(text["tag"] == "plain_text" for text in texts)
        labels = {each["text"]["content"]: each["value"] for row in elements for each in row.get("actions", [])}
        posted = self.post("\n".join(text["content"] for text in texts), labels, reply_to)
        return 200, {"code": 0, "data": {"message_id": posted}}

    def pressing(self, person, card, data, serial):
        context = {"open_message_id": card.id, "open_chat_id": self.to}
        event = {"operator": {"open_id": person}, "action": {"tag": "button", "value": data}, "context": context}
        return self._event("card.action.trigger", event, serial)

    def replying(self, person, card, text, serial):
        message = {"message_id": self.message_id(serial), "parent_id": card.id, "chat_id": self.to}
        message |= {"message_type": "text", "content": json.dumps({"text": f"@_user_1 {text}"})}
        event = {"sender": {"sender_id": {"open_id": person}}, "message": message}
        return self._event("im.message.receive_v1", event, serial)

    def _event(self, kind, event, serial):
        return {"schema": "2.0", "header": {"event_id": str(serial), "event_type": kind}, "event": event}

    def framed(self, delivery):
        """A protocol buffer: two ids, the service, the method (data), the headers and the payload."""
        serial = delivery["header"]["event_id"]
        headers = {"type": "event", "message_id": serial, "trace_id": serial, "sum": "1", "seq": "0"}
        pairs = b"".join(_field(5, _field(1, key.encode()) + _field(2, text.encode())) for key, text in headers.items())
        return b"\x08\x00\x10\x00\x18\x01\x20\x01" + pairs + _field(8, json.dumps(delivery).encode())

    def acknowledges(self, message, delivery):
        if (start := message.find(b'{"code"')) < 0:
            return False  # a ping
        answer = json.JSONDecoder().raw_decode(message[start:].decode(errors="replace"))[0]
        if toast := json.loads(b64decode(answer.get("data") or "e30=")).get("toast"):
            self.post(toast["content"], {}, reply_to="a toast")
        return answer["code"] == 200


def _field(number, content):
    length, size = bytearray(), len(content)
    while size > 0x7F:
        length.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + content
