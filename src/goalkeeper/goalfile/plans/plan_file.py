"""One file of a plan: its tasks, and its bytes with other ticks."""

import re
from collections.abc import Collection
from functools import cached_property

from goalkeeper.errors import BadInput
from goalkeeper.goalfile.plans import markdown, task_lists
from goalkeeper.goalfile.plans.outline import Box, Outline, digest_of, marked

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class PlanFile:
    def __init__(self, content: bytes, name: str, tag: str | None = None) -> None:
        """Raises BadInput, here or on first use, if it is no plan. `tag` is the Task Master list to prefer."""
        self.name, self._wanted_tag = name, tag
        try:
            self.text = content.decode()  # a byte-order mark stays, so that a tick changes no other byte
        except UnicodeDecodeError:
            self.text = "\0"
        if re.search(r"[\0-\x08]", self.text.rstrip("\0") or self.text):
            hint = "Save the plan as Markdown or plain text, in UTF-8."
            raise BadInput("not_text", f"{name} is binary, or not UTF-8 text.", hint)
        if not _COMMENT.sub("", self.text).strip("\ufeff \t\r\n"):
            raise BadInput("empty", f"{name} is empty, or holds only comments.", "Write the plan first.")
        self.is_json = name.lower().endswith(".json") or bool(re.match(r'\ufeff?\s*\{\s*"', self.text))

    @cached_property
    def tag(self) -> str | None:
        tags = task_lists.tags_in(self.text) if self.is_json else []
        usable = [tag for tag in (self._wanted_tag, "master") if tag in tags] or tags
        if usable is tags and len(tags) > 1:
            hint = "Choose one with `task-master use-tag NAME`."
            raise BadInput("bad_plan", f"{self.name} has tasks under several tags: {', '.join(tags[:10])}.", hint)
        return usable[0] if usable else None

    @cached_property
    def outline(self) -> Outline:
        if not self.is_json:
            return markdown.outline(self.text.rstrip("\0\x1a"))
        try:
            return task_lists.outline(self.text, self.tag)
        except (ValueError, RecursionError) as error:
            hint = "A plan in JSON is Ralph's prd.json or Task Master's tasks.json."
            raise BadInput("bad_plan", f"{self.name} cannot be read as a plan: {error}.", hint) from None

    @property
    def digest(self) -> str:
        """Give a hash of the plan that is the same whichever boxes are ticked."""
        boxes = self.outline.boxes
        if self.is_json:  # its tools also keep times and counts in it
            return digest_of(" ".join([self.outline.title, *(box.text for box in boxes)]))
        return digest_of(marked(self.text, dict.fromkeys(boxes, "")))

    def with_ticks(self, items: Collection[str]) -> bytes:
        return self._with({box: box.tick for box in self.outline.boxes if box.id in items and not box.ticked})

    def with_ticks_of(self, other: "PlanFile") -> bytes:
        """Give the file's bytes with each box that the other file also has set as it is there."""
        theirs = {box.id: other.text[box.start : box.end] for box in other.outline.boxes}
        known = (box for box in self.outline.boxes if box.end > box.start and theirs.get(box.id))
        return self._with({box: theirs[box.id] for box in known})

    def _with(self, marks: dict[Box, str]) -> bytes:
        return marked(self.text, marks).encode()
