import stat

import pytest

from goalkeeper.whole_files import replacing, write_whole


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    file = tmp_path / "settings"
    file.write_text("old")

    def fail_halfway():
        with replacing(file) as draft:
            draft.write(b"half")
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        fail_halfway()

    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"settings": "old"}


def test_a_link_gives_way_to_a_private_file_and_its_target_is_untouched(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("theirs")
    link.symlink_to(target)

    write_whole(link, b"ours")

    assert (link.read_text(), target.read_text()) == ("ours", "theirs")
    assert link.lstat().st_mode == stat.S_IFREG | 0o600
