"""Wrong values for a data file. They are spliced into its text, so keys, types and layout stay as they are."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from goalkeeper.verify.mutation.model import Splice
from goalkeeper.verify.mutation.values import NUMBER, wrong

MOST_VALUES = 50_000

_STRING = r'"(?:\\.|[^"\\\n])*+"'
_JSON = re.compile(rf"(?P<key>{_STRING})\s*:|(?P<value>{_STRING}|{NUMBER}|true|false)")
_TOML = re.compile(
    rf"""\#.* | "{{3}}[\s\S]*?"{{3,5}} | '{{3}}[\s\S]*?'{{3,5}}
      | (?P<key>(?:{_STRING}|'[^'\n]*'|[\w.-]++)++)[ \t]*=
      | (?P<value>{_STRING}|'[^'\n]*'|[\w.:+-]+) | (?P<open>\[) | (?P<close>\]) | (?P<end>\n)""",
    re.VERBOSE,
)
_TOML_BARE = re.compile(rf"{NUMBER}|true|false|\d{{4}}-\d\d-\d\d.*")
_YAML_QUOTED = rf"{_STRING}|'(?:''|[^'\n])*+'"
_YAML_LINE = re.compile(
    rf"(?P<margin> *(?:- +)*)(?:(?P<key>{_YAML_QUOTED}|[^\s#\[{{\"'][^#]*?):(?:\s+|$))?(?:[&!]\S*\s*)*"
    rf"(?P<value>{_YAML_QUOTED}|(?!#).*?(?=\s+#|\s*$))?"
)
_YAML_FLOW = re.compile(rf"(?P<value>{_YAML_QUOTED}|[^\s,:\[\]{{}}][^,:\[\]{{}}]*+)(?P<colon>\s*:)?")
_YAML_NO_VALUE = re.compile(r"null|Null|NULL|~|[-+]?\.(inf|nan)|[*%].*|0[xo].*")
_XML = re.compile(
    r"""<!\[CDATA\[(?P<data>.*?)\]\]> | <!--.*?--> | <[?!][^>]*>
      | <(?P<tag>[^\s>]+)(?P<attributes>(?:"[^"]*"|'[^']*'|[^>"'])*+)> | (?P<text>[^<]+)""",
    re.VERBOSE | re.DOTALL,
)
_XML_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")


class Scalar(NamedTuple):
    start: int
    text: str
    key: str
    quoted: bool = False


def wrong_values(suffix: str, text: str) -> list[Splice]:
    scalars = list(islice(FORMATS[suffix](text), MOST_VALUES))
    swaps, splices = _swaps(scalars), []
    for scalar in scalars:
        other, sort = wrong(scalar.text, quoted=scalar.quoted)
        other = swaps.get(scalar[1:], other) if sort == "string" else other
        if other != scalar.text:
            splices.append(Splice(scalar.start, scalar.start + len(scalar.text), other, sort))
    return splices


def _swaps(scalars: list[Scalar]) -> dict[tuple[object, ...], str]:
    """Words that recur under a key look like an enumeration, so each becomes another of them."""
    columns: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for scalar in scalars:
        if re.fullmatch(r"[A-Za-z][\w -]*", scalar.text):
            columns[scalar.key, scalar.quoted].append(scalar.text)
    swaps: dict[tuple[object, ...], str] = {}
    for (key, quoted), words in columns.items():
        if 1 < len(distinct := sorted(set(words))) < len(words):
            swaps.update({(word, key, quoted): distinct[place - 1] for place, word in enumerate(distinct)})
    return swaps


def _scalar(start: int, written: str, key: str) -> Scalar:
    if len(written) > 1 and written[0] in "\"'" and written[0] == written[-1]:
        return Scalar(start + 1, written[1:-1], key, quoted=True)
    return _bare(start, written, key)


def _bare(start: int, written: str, key: str) -> Scalar:
    return Scalar(start + len(written) - len(written.lstrip()), written.strip(), key)


def _json(text: str) -> Iterator[Scalar]:
    key = ""
    for token in _JSON.finditer(text):
        key = token["key"] or key
        if token["value"] and key != '"$schema"':
            yield _scalar(token.start(), token["value"], key)


def _toml(text: str) -> Iterator[Scalar]:
    key, depth = "", 0  # with no key, a name is a table's
    for token in _TOML.finditer(text):
        depth += bool(token["open"]) - bool(token["close"])
        key = token["key"] or ("" if token["end"] and not depth else key)
        if key and (value := token["value"]) and (value[0] in "\"'" or _TOML_BARE.fullmatch(value)):
            yield _scalar(token.start(), value, key)


def _yaml(text: str) -> Iterator[Scalar]:
    key, block_margin = "", None
    for line in re.finditer(r"[^\r\n]*\S", text):
        if block_margin is not None and len(line[0]) - len(line[0].lstrip()) > block_margin:
            yield Scalar(line.start(), line[0], key, quoted=True)
            continue
        block_margin = None
        if not (parts := _YAML_LINE.match(line[0])):
            continue
        key, value, start = parts["key"] or key, parts["value"] or "", line.start() + parts.start("value")
        if value.startswith(("|", ">")):
            block_margin = len(parts["margin"]) - (0 if parts["key"] else 1)
            continue
        found = [(start, value)]
        if value.startswith(("[", "{")):
            found = [(start + item.start(), item["value"]) for item in _YAML_FLOW.finditer(value) if not item["colon"]]
        yield from (_scalar(at, item, key) for at, item in found if not _YAML_NO_VALUE.fullmatch(item.strip()))


def _xml(text: str) -> Iterator[Scalar]:
    tag = ""
    for token in _XML.finditer(text):
        tag = token["tag"] or tag
        if token.lastgroup in ("text", "data"):
            yield _bare(token.start(token.lastgroup), token[token.lastgroup], tag)
        for attribute in _XML_ATTRIBUTE.finditer(token["attributes"] or ""):
            if not attribute[1].startswith(("xmlns", "xsi:", "xml:")):
                group = attribute.lastindex or 0
                yield Scalar(token.start("attributes") + attribute.start(group), attribute[group], attribute[1])


def _table(text: str) -> Iterator[Scalar]:
    """The first row is kept, as a header, unless it holds a number."""
    first_line = text.partition("\n")[0]
    delimiter = max(",\t;|", key=first_line.count)
    in_header = not any(re.fullmatch(NUMBER, cell.strip()) for cell in first_line.split(delimiter))
    column = 0
    for cell in re.finditer(rf'(?:"((?:""|[^"])*+)"|([^{delimiter}\r\n]*))([{delimiter}]|\r?\n|\r|$)', text):
        group = 2 if cell[1] is None else 1
        if not in_header:
            yield _bare(cell.start(group), cell[group], str(column))
        column = column + 1 if cell[3] == delimiter else 0
        in_header = in_header and column > 0


FORMATS: dict[str, Callable[[str], Iterator[Scalar]]] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".geojson"), _json),
    **dict.fromkeys((".csv", ".tsv"), _table),
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    **dict.fromkeys((".xml", ".svg"), _xml),
    ".toml": _toml,
}
