"""Shell commands with which a scripted agent changes files."""

import shlex
from textwrap import dedent


def write(path, text):
    return f'mkdir -p "$(dirname {path})"; rm -f {path}; {append(path, text)}'


def append(path, text):
    """It replaces the file, since an installed one is a hard link to the copy that all tests share."""
    content = shlex.quote(dedent(text).strip("\n"))
    return f"[ ! -e {path} ] || cp -p {path} {path}.new; printf '%s\\n' {content} >> {path}.new; mv {path}.new {path}"


def program(path, text):
    return f"{write(path, '#!/bin/sh')}; {append(path, text)}; chmod +x {path}"


def sed(path, expression):
    return f"sed -i {shlex.quote(expression)} {path}"


def steps(*commands):
    return "\n".join(commands)
