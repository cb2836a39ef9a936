"""`goalkeeper chat`: where the owner is asked, and who may answer there."""

from goalkeeper.api.chat import ChatView, add_chat, list_chats, remove_chat
from goalkeeper.cli.binding import Bound, binds


def _show(cli: Bound, chats: list[ChatView]) -> None:
    lines = [
        f"{each.number}  {each.service} {each.to}, answered by {', '.join(each.people.values())}" for each in chats
    ]
    cli.show(chats, lines or ["No chat is set up."])


add, show, remove = (binds(operation)(_show) for operation in (add_chat, list_chats, remove_chat))
