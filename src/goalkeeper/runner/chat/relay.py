"""Carrying notices to the chats and answers back, in threads beside a run, the daemon or a server.

What is owed follows from the goals' state, so nothing is lost to a kill. Of the processes that relay, one listens.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.providers.chat.base import Channel, Chat, Heard, connect
from goalkeeper.runner.chat.cards import answer_to, card_for, is_answered_in_words, notices_of
from goalkeeper.runner.chat.records import SentCard, channels_of, log_of
from goalkeeper.runner.session import Session
from goalkeeper.store import opening
from goalkeeper.store.records import GoalRef
from goalkeeper.workspace import lock

GLANCE_S = 0.5
LONGEST_RETRY_S = 60
NEWS_LASTS = timedelta(days=1)
STALE = "Nothing was recorded: this question has been answered, or has changed since it was sent."


@contextmanager
def relaying(session: Session) -> Iterator[None]:
    """What is still owed at the end is sent before this returns."""
    relays = [_Relay(session, channel) for channel in channels_of(session.home)]
    try:
        yield
    finally:
        for relay in relays:
            relay.finish()


def described(error: Exception, channel: Channel) -> str:
    """A service's error may quote the address that it was sent to, with the token in it."""
    text = str(error) or type(error).__name__
    for secret in channel.secrets.values():
        text = text.replace(secret, "****")
    return " ".join(text.split())[:300]


class _Relay:
    def __init__(self, session: Session, channel: Channel) -> None:
        self._session = session
        self._channel = channel
        self._ending = threading.Event()
        self._trouble = ""
        self._teller = threading.Thread(target=self._keep_trying, args=(self._tell,), name="chat", daemon=True)
        self._teller.start()
        threading.Thread(target=self._keep_trying, args=(self._listen,), name="chat", daemon=True).start()

    def finish(self) -> None:
        self._ending.set()
        self._teller.join()

    def _keep_trying(self, work: Callable[[Chat], None]) -> None:
        pause_s = GLANCE_S
        while True:
            is_the_last_try = self._ending.is_set()
            try:
                return work(connect(self._channel))
            except Exception as error:  # each service's library fails in its own ways
                if (trouble := described(error, self._channel)) != self._trouble:
                    self._trouble = trouble
                    self._session.observer.notice(f"The {self._channel.service} chat is tried again later: {trouble}")
            if is_the_last_try:
                return None
            self._ending.wait(pause_s := min(2 * pause_s, LONGEST_RETRY_S))

    def _tell(self, chat: Chat) -> None:
        seen, is_the_last_look = None, False
        with closing(self._own_session()) as session:
            while not is_the_last_look:
                is_the_last_look = self._ending.wait(GLANCE_S)
                if opening.exists(session.home) and (changes := session.rows.changes()) != seen:
                    self._send_what_is_owed(session, chat)
                    seen = changes

    def _send_what_is_owed(self, session: Session, chat: Chat) -> None:
        store, now = session.store, session.clock.now()
        with log_of(session.home, self._channel, now) as log:
            sent, projects = {(card.ref, card.notice) for card in log.cards}, store.rows.projects()
            for ref in _worth_a_look(session, max(log.since, now - NEWS_LASTS)):
                goal = store.goal(ref)
                for notice in (each for each in notices_of(goal, now) if (ref, each.id) not in sent):
                    card = card_for(goal, notice, projects[ref.project].name, now, store.get_text)
                    log.cards.append(SentCard(ref, notice.id, chat.send(card), asks=notice.gate is not None))

    def _listen(self, chat: Chat) -> None:
        """A service gives each answer to one listener, so the others wait their turn."""
        file = self._session.home.lock(self._session.home.chats / self._channel.id)
        while lock.holder(file):
            if self._ending.wait(4 * GLANCE_S):
                return
        with lock.exclusive(file, "the chat's listener"):
            chat.listen(self._hear)

    def _hear(self, heard: Heard) -> str | None:
        with closing(self._own_session()) as session, log_of(session.home, self._channel, session.clock.now()) as log:
            card = next((card for card in log.cards if card.asks and card.message == heard.message), None)
            if heard.id in log.heard or (card is None and not heard.button):
                return None
            answer = self._take_answer(session, card, heard) if card else STALE
            log.heard.append(heard.id)
            return answer

    def _take_answer(self, session: Session, card: SentCard, heard: Heard) -> str | None:
        # The list is read anew, so that taking someone off it holds at once.
        people = next((each.people for each in channels_of(session.home) if each.id == self._channel.id), {})
        if heard.person not in people:
            return f"Nothing was recorded: {heard.person} is not among the people who may answer."
        goal, note = session.store.goal(card.ref), heard.text.strip() or card.notes.get(heard.person, "")
        gate = next((each.gate for each in notices_of(goal, session.clock.now()) if each.id == card.notice), None)
        if gate is None:
            return STALE
        if not heard.button and not (note and is_answered_in_words(gate)):
            card.notes[heard.person] = note
            return "That is your note. Now press a button."
        if (command := answer_to(gate, heard.button, note)) is None:
            return STALE
        try:
            session.journal(card.ref).write_as(Actor("owner", people[heard.person]), command)
        except (BadInput, Refused) as refusal:
            return f"Nothing was recorded. {refusal.message}"
        verb = "Answered" if gate.kind == "ask" else "Approved" if command.approve else "Rejected"
        return f"{verb} by {people[heard.person]}{', with the note' * bool(note)}."

    def _own_session(self) -> Session:
        return self._session.at(self._session.folder, self._session.observer.of_goal("chat"))


def _worth_a_look(session: Session, since: datetime) -> list[GoalRef]:
    return [
        each.ref
        for each in session.rows.standings()
        if each.lifecycle == "open" or (each.lifecycle == "complete" and datetime.fromisoformat(each.at) >= since)
    ]
