"""The modules that a script imports and the commands that it starts, as far as its text spells them out.

A script's language is often unknown, as after `-c` or with no suffix. The grammars forgive errors, so any text may be
read as Python and as JavaScript.
"""

from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from goalkeeper.verify.syntax.languages import field, named, parse, text, walk

_STARTS_A_COMMAND = {"os.system", "execSync", "execFileSync", "spawnSync", "execFile", "spawn"}
_LISTS = ("argument_list", "arguments", "list", "array")


def python_imports(script: str) -> set[str]:
    """Give every module that may be meant: `from a import b` gives `a` and `a.b`."""
    modules = set()
    for node in _nodes(script, ".py", "import_statement", "import_from_statement"):
        package = field(node, "module_name")
        prefix = f"{package.rstrip('.')}." if package else ""
        names = [prefix + (field(each, "name") or text(each)) for each in node.children_by_field_name("name")]
        modules |= {package, *names, *(name.partition(".")[0] for name in (package, *names))}
    return {module for module in modules if module.strip(".")}


def javascript_imports(script: str) -> Iterator[str]:
    for node in _nodes(
        script, ".ts", "import_statement", "import_require_clause", "export_statement", "call_expression"
    ):
        is_call = field(node, "function") in ("require", "import")
        sources = named(node.child_by_field_name("arguments")) if is_call else node.children_by_field_name("source")
        yield from filter(None, map(_literal, sources[:1]))


def started_commands(script: str) -> Iterator[str]:
    """Give each command as shell text, up to its first word that is only known when the script runs."""
    for call in (*_nodes(script, ".py", "call"), *_nodes(script, ".ts", "call_expression")):
        callee, arguments = field(call, "function"), call.child_by_field_name("arguments")
        is_known = not _STARTS_A_COMMAND.isdisjoint([callee, callee.rpartition(".")[2]])
        if arguments and (is_known or callee.startswith("subprocess.")):
            parts = walk(arguments, lambda node: node.type in _LISTS)
            words = (_literal(part) for part in parts if part.type not in (*_LISTS, "comment"))
            yield " ".join(word or "" for word in takewhile(lambda word: word is not None, words))


def _literal(node: Node) -> str | None:
    if text(node) == "sys.executable":
        return "python"
    if node.type != "string" or any(part.type == "interpolation" for part in node.children):
        return None
    return "".join(text(part) for part in node.children[1:-1])


def _nodes(script: str, suffix: str, *kinds: str) -> Iterator[Node]:
    root = parse(f"script{suffix}", script.encode(errors="replace"))
    return (node for node in walk(root) if node.type in kinds)
