"""What is stored comes back the same."""

from goalkeeper.store import codec


def test_a_name_that_is_not_utf_8_comes_back_beside_numbered_keys():
    turns = {1: "caf\udce9.txt"}

    assert codec.decode(codec.encode(turns), dict[int, str]) == turns
