import os

import pytest

from goalkeeper.verify import artifacts
from goalkeeper.verify.artifacts import LeftFiles, collect, plain_name


def test_only_regular_files_inside_the_folder_are_read(tmp_path):
    folder, outside = tmp_path / "left", tmp_path / "outside"
    for each in (folder / "deep", outside):
        each.mkdir(parents=True)
        (each / "file.txt").write_text(each.name)
    (folder / "file-link").symlink_to(outside / "file.txt")
    (folder / "folder-link").symlink_to(outside)
    os.mkfifo(folder / "pipe")

    assert collect(folder) == LeftFiles((("deep/file.txt", b"deep"),))
    assert collect(folder / "folder-link") == LeftFiles()


def test_images_are_kept_first_and_the_rest_is_counted(tmp_path):
    for name in [*(f"a{number}.log" for number in range(artifacts.MAX_FILES)), "z.png"]:
        (tmp_path / name).write_text("x")

    left = collect(tmp_path)

    assert (left.contents[0][0], len(left.contents), left.dropped) == ("z.png", artifacts.MAX_FILES, 1)


def test_a_file_that_does_not_fit_leaves_room_for_a_smaller_one(tmp_path):
    most = artifacts.MAX_FILE_BYTES
    for name, size in {"a": most + 1, "b": most, "c": most - 1, "d": 2, "e": 1}.items():
        (tmp_path / name).write_bytes(bytes(size))

    left = collect(tmp_path)

    assert ([name for name, _ in left.contents], left.dropped) == (["b", "c", "e"], 2)


@pytest.mark.parametrize(
    ("name", "plain"),
    [("../../.bashrc", "file/file/bashrc"), ("/etc/x", "file/etc/x"), ("a\x1b[2J $(b)\udcff.png", "a-2J-b-.png")],
)
def test_a_name_stays_inside_its_folder_and_means_nothing(name, plain):
    assert plain_name(name) == plain
