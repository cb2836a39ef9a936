import socket
import threading
import time

import pytest

from goalkeeper.errors import BadInput, Interrupted, Refused
from goalkeeper.sandbox import relay
from support.owner import wait_for


def test_failures_reach_the_caller_and_the_relay_goes_on():
    def handle(request):
        if "refuse" in request:
            raise BadInput("no", "Not so.", "Try again.")
        return request["secret"]

    with relay.relay(handle) as variables:
        with pytest.raises(BadInput, match="Not so"):
            relay.call(variables, {"refuse": True})
        with pytest.raises(Refused, match=r"\(KeyError\)") as failure:
            relay.call(variables, {})
        with pytest.raises(BadInput, match="5 MB"):
            relay.call(variables, {"secret": "x" * relay.REQUEST_BYTES})

        assert "secret" not in str(failure.value)
        assert relay.call(variables, {"secret": "é\n"}) == "é\n"


def test_a_handler_learns_that_its_caller_gave_up():
    began = threading.Event()

    def handle(request):
        if request:
            return relay.abandoned()
        began.set()
        return wait_for(relay.abandoned)

    with relay.relay(handle) as variables:
        with pytest.raises(Interrupted):
            relay.call(variables, {}, began.is_set)
        since = time.monotonic()

        assert relay.call(variables, {"next": True}) is False
        assert time.monotonic() - since < 30


def test_a_silent_caller_does_not_hold_up_the_end():
    with socket.socket() as silent:
        with relay.relay(str) as variables:
            silent.connect(("127.0.0.1", int(variables[relay.ADDRESS].removeprefix(relay.SCHEME))))
            since = time.monotonic()

        assert time.monotonic() - since < relay.REQUEST_TIMEOUT_S / 2
