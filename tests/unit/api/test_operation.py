"""One declaration gives a command, a route and its description."""

from typing import Annotated

import msgspec
import pytest

from goalkeeper.api.operation import DECLARED, Arg, Count, MadeBy, Names, Number, OnGoal, Seconds, operation
from goalkeeper.cli.binding import command_for, given_in
from goalkeeper.cli.parsing import parser_for
from goalkeeper.errors import BadInput
from goalkeeper.web.json_api.endpoint import Endpoint
from goalkeeper.web.json_api.openapi import description_of


def _size(*, lines: Annotated[Count | None, Arg("how many")] = None) -> list[int | None]:
    return [lines]


@pytest.fixture
def trim():
    class Trimming(OnGoal):
        @operation("POST /turns/{turn}/trim", "worker", reply_key="trimmed")
        def trim(
            self,
            number: Annotated[Number | None, Arg("the turn")] = None,
            size: Annotated[list[int | None], MadeBy(_size)] = (),
            *,
            wait_s: Annotated[Seconds, Arg("how long")] = 5,
            files: Annotated[Names, Arg("a file", "PATH", "--file")] = (),
            force: Annotated[bool, Arg("ask nothing")] = False,
            seen: Annotated[str, Arg("a tag", has_flag=False)] = "",
            key: str | None = None,
        ) -> list[object]:
            """Trim a turn.

            It takes a while.
            """
            return [number, size, wait_s, files, force, seen, key]

    yield DECLARED[Trimming.trim]
    del DECLARED[Trimming.trim]


def from_the_command_line(trim, *words):
    args = parser_for("trim", command_for(trim.function)).parse_args(words)
    return trim.perform(None, given_in(args, trim.request), args.key)


def test_the_command_takes_values_as_people_write_them(trim):
    words = ["3", "--lines=2k", "--wait=2m", "--file=a", "--file=b", "--force", "--key=k"]

    assert from_the_command_line(trim, *words) == [3, [2000], 120, ("a", "b"), True, "", "k"]
    assert from_the_command_line(trim) == [None, [None], 5, (), False, "", None]


@pytest.mark.parametrize(("words", "said"), [("--wait 2", "with its unit"), ("--seen=x", "unrecognized")])
def test_the_command_refuses_what_is_not_declared_for_it(trim, words, said):
    with pytest.raises(BadInput, match=said):
        from_the_command_line(trim, *words.split())


@pytest.mark.parametrize("body", ['{"lines": 0}', '{"wait": 1}', '{"number": 1}', '{"wait_s": "2m"}'])
def test_the_route_refuses_what_is_out_of_bounds_or_misspelt(trim, body):
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(body, type=Endpoint(trim).request)


def test_the_description_has_the_role_the_help_and_the_reply(trim):
    described = description_of([Endpoint(trim)])

    route = described["paths"]["/api/projects/{project}/goals/{goal}/turns/{turn}/trim"]["post"]
    schemas = described["components"]["schemas"]
    assert route["summary"] == "Trim a turn."
    assert route["description"] == "It takes a while.\n\nThe least role is `worker`."
    assert [each["name"] for each in route["parameters"]] == ["project", "goal", "turn", "Idempotency-Key"]
    assert route["parameters"][2]["schema"]["type"] == "integer"
    assert list(schemas["TrimRequest"]["properties"]) == ["lines", "wait_s", "files", "force", "seen"]
    assert schemas["TrimRequest"]["properties"]["wait_s"]["description"] == "how long"
    assert list(schemas["TrimReply"]["properties"]) == ["trimmed"]
