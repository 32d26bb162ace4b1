"""YAML to plain lists, mappings and text, with the position of every value."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import yaml

from evalpolicy.errors import Place, PolicyError, Problem
from evalpolicy.frozen import frozen
from evalpolicy.policy.files.json_escapes import with_yaml_escapes
from evalpolicy.policy.grammar import rule_meant_by
from evalpolicy.policy.keys.columns import QUOTE_THE_PATTERN
from evalpolicy.policy.origin import KeyPath, Places, PolicyFile
from evalpolicy.words import quote

MOST_DEPTH = 30
MOST_NODES = 100_000
_CHARACTERS_A_NODE = 100
"""Long text counts as several nodes, or aliases could repeat it into gigabytes."""
_PLAIN_TAGS = {
    None,
    "!",
    *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "map", "seq")),
}
_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")
_GUESSED_RULE = r"(?<![\w().%])([\w().%]{1,60}): *(>=? *[^\s,\]}#]+)"
_NO_BREAK_SPACE = r"^ *\xa0|[:-]\xa0"
_UNQUOTED_PATTERN = r": +[^\s'\"{}]{0,60}\{class\}"
_HOW_TO_START = {
    "policy": "Start with positive_class: and rules:, or run `evalpolicy init`.",
    "suite": "Start with gates:, and list under it each policy with its data.",
}
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(slots=True, eq=False, repr=False)
class _Node:
    """A value with its position."""

    place: Place
    value: "str | list[_Node] | dict[str, _Node] | None"
    key_place: Place | None = None
    size: int = 1
    """How many nodes it counts as, with all that it holds.

    Each alias of it counts as that many again.
    """
    depth: int = 0
    """How many levels lie below it."""

    def under_key(self, key_place: Place) -> "_Node":
        """A copy as the value of a key. Through aliases, one node may be that of several."""
        return _Node(self.place, self.value, key_place, self.size, self.depth)


@frozen
class Document:
    """One file's values. Every scalar is text, or None for an explicit null."""

    value: Any
    places: Places
    key_places: Places
    problems: list[Problem]


def _text_of(scalar: yaml.ScalarEvent) -> str | None:
    """A scalar's text, or None for a null that is not in quotes."""
    if not scalar.style and scalar.value in ("null", "~"):
        return None
    return scalar.value


class _Composer:
    """A builder of nodes from the parser's events, so that limits apply before any work is done."""

    def __init__(self, file: PolicyFile, kind: str) -> None:
        self.file = file
        self.kind = kind
        self.lines = _LINE_BREAK.split(file.text)
        self.events: Iterator[Any] = yaml.parse(with_yaml_escapes(file.text), _Loader)
        self.anchors: dict[str, _Node] = {}
        self.nodes = 0
        self.problems: list[Problem] = []

    def place(self, line: int, column: int) -> Place:
        """A position that the parser gives, counted from 0."""
        line = min(line, len(self.lines) - 1)
        return Place(self.file.path, line=line + 1, column=column + 1, source=self.lines[line])

    def documents(self) -> Iterator[_Node]:
        """The root of each YAML document in the file."""
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                yield self.node(event, 0)

    def node(self, event: Any, depth: int) -> _Node:
        """The value that an event starts."""
        place = self.place(event.start_mark.line, event.start_mark.column)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise PolicyError(
                    Problem(f"unknown alias {quote(event.anchor or '')}", "Define it above.", place)
                )
            node = self.anchors[event.anchor]
            self.spend(node.size, depth + node.depth, place)
            return node
        before = self.nodes
        self.spend(1, depth, place)
        if event.tag not in _PLAIN_TAGS:
            self.problems.append(
                Problem(
                    f"a {self.kind} holds no YAML tags", "Remove it, or quote the value.", place
                )
            )
        if isinstance(event, yaml.ScalarEvent):
            self.spend(len(event.value) // _CHARACTERS_A_NODE, depth, place)
            node = _Node(place, _text_of(event))
        else:
            node = self.collection(event, depth, place)
        node.size = self.nodes - before
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def collection(self, start: Any, depth: int, place: Place) -> _Node:
        """The list or mapping that an event starts."""
        children = []
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                break
            children.append(self.node(event, depth + 1))
        levels_below = 1 + max((child.depth for child in children), default=0)
        if isinstance(start, yaml.MappingStartEvent):
            return _Node(place, self.mapping(children), depth=levels_below)
        return _Node(place, children, depth=levels_below)

    def spend(self, nodes: int, depth: int, place: Place) -> None:
        """Count more nodes, and stop if the file is too large or too deep."""
        self.nodes += nodes
        if depth > MOST_DEPTH:
            raise PolicyError(
                Problem(
                    f"the {self.kind} is nested more than {MOST_DEPTH} deep", "Flatten it.", place
                )
            )
        if self.nodes > MOST_NODES:
            message = f"the {self.kind} has more than {MOST_NODES:,} nodes after aliases expand"
            raise PolicyError(
                Problem(message, f"Use fewer aliases, or split the {self.kind}.", place)
            )

    def mapping(self, children: list[_Node]) -> dict[str, _Node]:
        """A mapping from its keys and values, which alternate."""
        own: dict[str, _Node] = {}
        for key, node in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                self.problems.append(Problem("a key must be text", "Put it in quotes.", key.place))
            elif key.value in own:
                first = own[key.value].key_place or key.place
                remedy = f"Merge it with the one on line {first.line}."
                self.problems.append(
                    Problem(f"the key {quote(key.value)} is repeated", remedy, key.place)
                )
            else:
                own[key.value] = node.under_key(key.place)
        if "<<" in own:
            self.merge(own.pop("<<"), into=own)
        return own

    def merge(self, merged: _Node, into: dict[str, _Node]) -> None:
        """Add the keys that `<<` brings to a mapping, unless it has them already."""
        sources = [merged]
        if isinstance(merged.value, list):
            sources = merged.value
        for source in sources:
            if not isinstance(source.value, dict):
                self.problems.append(
                    Problem("only mappings can be merged", "Write <<: *anchor", source.place)
                )
                continue
            for key, node in source.value.items():
                into.setdefault(key, node)

    def rules_with_a_colon(self) -> dict[int, Problem]:
        """The problem of each line such as `recall: >= 0.9`, by the line's index."""
        problems = {}
        for index, line in enumerate(self.lines):
            match = re.search(_GUESSED_RULE, line.partition("#")[0])
            if match is None:
                continue
            if rule := rule_meant_by(match[1], match[2]):
                problems[index] = Problem(
                    "a rule has no colon", f"Write: - {rule}", self.place(index, match.start())
                )
        return problems

    def syntax_problems(self, error: yaml.YAMLError) -> list[Problem]:
        """The parser's error, with a remedy for its likely cause."""
        if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
            remedy = "Remove control characters, and save the file as UTF-8."
            return [
                Problem(
                    f"not valid YAML: {str(error).splitlines()[0]}", remedy, Place(self.file.path)
                )
            ]
        guesses = self.rules_with_a_colon()
        if error.problem_mark.line in guesses:
            return list(guesses.values())
        remedy = (
            "Indent with spaces, close every bracket and quote, and quote text that holds ': "
            "' or '['."
        )
        if re.search(_UNQUOTED_PATTERN, self.place(error.problem_mark.line, 0).source):
            remedy = QUOTE_THE_PATTERN
        for number, line in enumerate(self.lines, start=1):
            if re.search(_NO_BREAK_SPACE, line):
                remedy = (
                    f"Line {number} has a no-break space, as pasted text often does. "
                    "Type a plain space."
                )
                break
        place = self.place(error.problem_mark.line, error.problem_mark.column)
        return [Problem(f"not valid YAML: {error.problem}", remedy, place)]


def _flatten(node: _Node, path: KeyPath, nodes: dict[KeyPath, _Node]) -> Any:
    """A node's plain value. It and all that it holds are added to `nodes`, by their paths."""
    nodes[path] = node
    if isinstance(node.value, list):
        return [_flatten(item, (*path, index), nodes) for index, item in enumerate(node.value)]
    if isinstance(node.value, dict):
        return {key: _flatten(item, (*path, key), nodes) for key, item in node.value.items()}
    return node.value


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Nodes form no cycles, and those of a long file would set off scans of the caller's whole heap."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_garbage_collection()
def parse_document(file: PolicyFile, *, kind: str = "policy") -> Document:
    """The values of a file that holds one YAML mapping. Raises PolicyError for any other file.

    `kind` is what errors call it: a policy or a suite.
    """
    composer = _Composer(file, kind)
    try:
        roots = [root for root in composer.documents() if root.value != ""]
    except yaml.YAMLError as error:
        raise PolicyError(*composer.problems, *composer.syntax_problems(error)) from None
    if len(roots) > 1:
        raise PolicyError(
            Problem("the file holds several YAML documents", "Keep one a file.", roots[1].place)
        )
    if not roots or not isinstance(roots[0].value, dict):
        raise PolicyError(
            Problem(f"the file holds no {kind}", _HOW_TO_START[kind], Place(file.path))
        )
    nodes: dict[KeyPath, _Node] = {}
    value = _flatten(roots[0], (), nodes)
    return Document(
        value,
        places={path: node.place for path, node in nodes.items()},
        key_places={path: node.key_place or node.place for path, node in nodes.items()},
        problems=composer.problems,
    )
