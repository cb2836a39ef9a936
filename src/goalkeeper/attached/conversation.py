"""What each hook of an attached session does: begin a turn, charge it, hand it in, and go on or let go."""

import time
from datetime import datetime, timedelta
from pathlib import Path

from goalkeeper.api.attached_runner import AttachedRunner
from goalkeeper.api.quota import Advice
from goalkeeper.attached import messages, native_loop
from goalkeeper.attached.protocol import HookCall, HookReply
from goalkeeper.errors import NeedsOwner, NothingToDo, OutOfBudget
from goalkeeper.kernel.budget.books import escapes_a_dollar_limit
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.runner.attached.attachment import Binding, OpenTurn, Slot
from goalkeeper.runner.prompts import prompt
from goalkeeper.runner.session import Session

LONGEST_WAIT_S = 120  # the user's session is busy meanwhile
FLUSH_S = 0.15  # Claude Code writes its transcript up to 0.1 s after the request
_INTERRUPTED = Failure("interrupted", "its session was interrupted or closed")


class Conversation:
    def __init__(self, session: Session, binding: Binding) -> None:
        self._session = session
        self._binding = binding
        self._runner = AttachedRunner(session, binding)
        self._slot = Slot(session.home, binding.host, binding.session)

    @property
    def is_over(self) -> bool:
        return self._runner.goal.finished and self._binding.turn is None

    def answer(self, call: HookCall) -> HookReply:
        self._binding.closed = call.event == "end"
        if self._binding.closed:
            self._slot.write(self._binding)
            self.end()
            return HookReply()
        Path(self._binding.exchange).mkdir(mode=0o700, exist_ok=True)  # a restart empties the temporary folder
        handlers = {"start": self._at_start, "prompt": self._at_prompt, "stop": self._at_stop}
        reply = handlers.get(call.event, self._at_tool)(call)
        if reply.context and not (call.takes_context or reply.deny) and self._binding.turn:
            self._binding.turn.untold = reply.context
        self._slot.write(self._binding)
        if call.event in ("prompt", "stop") and native_loop.has_own_loop(call, self._session.env):
            reply = reply._replace(notice=f"{reply.notice} {messages.NATIVE_LOOP}".strip())
        return messages.fitted(reply, self._binding)

    def end(self) -> None:
        if self._binding.turn:
            self._runner.hand_in(failure=_INTERRUPTED, cut_off=True)

    def _at_start(self, call: HookCall) -> HookReply:
        goal = self._runner.goal
        return HookReply() if goal.finished else HookReply(messages.reminder(goal, self._binding))

    def _at_prompt(self, call: HookCall) -> HookReply:
        """Go on with the open turn, or begin one. No hook reports an interruption, so a turn may still be open."""
        if call.from_sub_agent:
            return HookReply()
        own, turn, since = self._binding.turn, self._runner.running, self._session.clock.now()
        if own and turn and not own.halt and not self._runner.owner_has_edited(turn):
            self._runner.charge(own, turn)
            if not self._reason_to_halt(turn):
                again = messages.reminder(self._runner.goal, self._binding) if call.typed is not None else ""
                return HookReply(f"{again}\n{self._news(own)}".strip())
        self.end()
        brief, advice = self._next_turn(since, wait_s=0)
        if brief is None:
            text = messages.resting(self._runner.goal, advice, self._binding)
            return messages.to_both(text) if call.typed is not None else HookReply(notice=text)
        is_first = call.typed is not None
        return HookReply(brief, messages.attached(self._binding) if is_first else messages.begun(self._binding))

    def _at_tool(self, call: HookCall) -> HookReply:
        self._slot.tool_unmetered.unlink(missing_ok=True)
        own, turn = self._binding.turn, self._runner.running
        if own is None:
            return HookReply()
        if turn is None:  # a revision ended the lease, or a tool or a question to the user outlasted it
            brief, advice = self._next_turn(self._runner.hand_in(), wait_s=0)
            return HookReply(brief) if brief else self._halted(call, advice)
        self._runner.charge(own, turn)
        if failure := self._reason_to_halt(turn):
            if call.can_halt:
                self._hand_in(call, failure)
                return self._halted(call, self._runner.should_run())
            own.halt = messages.must_stop(failure)
            return HookReply(own.halt, deny=own.halt if call.event == "before-tool" else "")
        own.halt = ""
        return HookReply(self._news(own)) if call.takes_context and not call.from_sub_agent else HookReply()

    def _at_stop(self, call: HookCall) -> HookReply:
        own, turn = self._binding.turn, self._runner.running
        if own is None or call.from_sub_agent:
            return HookReply()
        if call.text("status") in ("aborted", "error"):  # Cursor calls this hook then too
            self.end()
            return HookReply()
        if turn and own.untold and not own.halt:
            return HookReply(go_on=self._news(own))
        since = self._hand_in(call, self._reason_to_halt(turn) if turn else None)
        outcome = messages.outcome(self._runner.goal, own.number)
        brief, advice = self._next_turn(since, LONGEST_WAIT_S)
        if brief:
            return HookReply(go_on=brief, notice=f"{outcome} {messages.begun(self._binding)}".strip())
        return HookReply(notice=f"{outcome} {messages.resting(self._runner.goal, advice, self._binding)}".strip())

    def _hand_in(self, call: HookCall, failure: Failure | None) -> datetime:
        if call.host == "claude":
            time.sleep(FLUSH_S)
        return self._runner.hand_in(call.text("last_assistant_message", "prompt_response"), failure)

    def _halted(self, call: HookCall, advice: Advice) -> HookReply:
        text = messages.resting(self._runner.goal, advice, self._binding)
        deny = f"Stop now. {text}" if call.event == "before-tool" else ""
        return HookReply("" if call.can_halt else f"Stop now. {text}", text, deny, halt=call.can_halt)

    def _next_turn(self, since: datetime, wait_s: float) -> tuple[str | None, Advice]:
        """Begin the next turn and give its brief. The brief is None if there is none, and the advice says why."""
        clock, tended = self._session.clock, False
        deadline = clock.now() + timedelta(seconds=wait_s)
        while True:
            advice = self._runner.should_run()
            if advice.decision == "run":
                try:
                    return self._brief(since), advice
                except (NeedsOwner, NothingToDo, OutOfBudget):  # the owner's edits completed it, or raised a gate
                    if (advice := self._runner.should_run()).decision == "run":
                        raise
                    return None, advice
            if advice.decision == "monitor" and not (tended and clock.now() >= deadline):
                clock.sleep(clock.nap_s if tended else 0)
                self._runner.tend()
                tended = True
            elif advice.state == "waiting" and advice.next_check_at and advice.next_check_at <= deadline:
                clock.sleep(clock.nap_s)
            else:
                return None, advice

    def _brief(self, since: datetime) -> str:
        brief = messages.brief(self._runner.begin(since), self._binding)
        self._binding.notes_told = list(self._answers())
        return brief

    def _answers(self) -> dict[str, str]:
        """Give what the owner has said that no settled turn has heard, by a name for each."""
        goal, own = self._runner.goal, self._binding.turn
        todo = goal.root_of(own.todo).id if own else ""
        return {
            messages.name_of(each): messages.said(each)
            for each in goal.inbox.answers
            if not each.heard and each.is_for(todo)
        }

    def _news(self, own: OpenTurn) -> str:
        goal, news, own.untold = self._runner.goal, [own.untold], ""
        if goal.version != own.version:
            own.version = goal.version
            news.append(prompt.news_of(goal, goal.todos[own.todo]))
        for name, text in self._answers().items():
            if name not in self._binding.notes_told:
                self._binding.notes_told.append(name)
                news.append(text)
        if self._runner.tightest().is_near and not own.wrapping_up:
            own.wrapping_up = True
            news.append(messages.WRAP_UP)
        return "\n\n".join(filter(None, news))

    def _reason_to_halt(self, turn: Turn) -> Failure | None:
        goal = self._runner.goal
        if goal.lifecycle != "open":
            return Failure("interrupted", f"the goal was {goal.lifecycle}")
        if goal.todos[turn.todo].orphaned:
            return Failure("interrupted", "a revision dropped its todo")
        # No cost arrives at the turn's end, as a driven turn's may.
        if escapes_a_dollar_limit(goal, goal.turns.get(turn.number, turn)):
            return Failure("budget", "its model has no known price")
        if (tightest := self._runner.tightest()).is_reached:
            return Failure("budget", f"{tightest.what} was reached")
        return None
