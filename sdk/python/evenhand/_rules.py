"""Turns the tree of a rule, which the service has parsed, into a function."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

from ._attributes import INT_LIMIT, Flat, settled
from ._compare import RELATIONS, Members, Truth, compare, compare_versions, instant, number, version

Tree = dict[str, Any]
# Each takes a unit's attributes and its id.
Condition = Callable[[Flat, str], bool]
_Reader = Callable[[Flat, str], Any]


class NeedsService(Exception):
    """This client cannot be sure to decide as the service would."""


def condition(tree: Tree) -> Condition:
    """The result is true only where the rule is, and raises NeedsService at a clause that this client lacks."""
    if tree["op"] in ("all", "any"):
        return _group([condition(part) for part in tree["of"]], decisive=tree["op"] == "any")
    wanted = not tree.get("not")
    if tree["op"] == "in":
        return _membership(tree, wanted)
    if tree["op"] == "has":
        return _presence(tree["left"], wanted)
    test = _test(tree)
    if test is None:
        return _ask_service
    left, right = _reader(tree["left"]), _reader(tree.get("right", {}))

    def holds(attributes: Flat, unit: str) -> bool:
        return test(left(attributes, unit), right(attributes, unit)) is wanted

    return _with_shortcut(tree, wanted, holds) if tree["op"] == "compare" else holds


def _ask_service(_attributes: Flat, _unit: str) -> bool:
    raise NeedsService


def _group(parts: list[Condition], decisive: bool) -> Condition:
    def holds(attributes: Flat, unit: str) -> bool:
        for part in parts:
            if part(attributes, unit) is decisive:
                return decisive
        return not decisive

    return holds


def _literal(leaf: Tree) -> Any:
    return number(leaf["number"]) if "number" in leaf else leaf.get("text", leaf.get("bool"))


def _reader(leaf: Tree) -> _Reader:
    if "unit" in leaf:
        return lambda _, unit: unit
    if "attribute" in leaf:
        name = leaf["attribute"]
        return lambda attributes, _: attributes.get(name)
    literal = _literal(leaf)
    return lambda _attributes, _unit: literal


def _membership(tree: Tree, wanted: bool) -> Condition:
    members = Members(map(_literal, tree.get("among", ())))
    texts, name, read = members.texts, tree["left"].get("attribute"), _reader(tree["left"])

    def holds(attributes: Flat, unit: str) -> bool:
        value = read(attributes, unit) if name is None else attributes.get(name)
        if type(value) is str and value in texts:
            return wanted
        return members.includes(value) is wanted

    return holds


def _presence(leaf: Tree, wanted: bool) -> Condition:
    read, parent = _reader(leaf), leaf.get("attribute", "") + "."

    def holds(attributes: Flat, unit: str) -> bool:
        nested = (value for name, value in attributes.items() if name.startswith(parent))
        is_there = settled(read(attributes, unit)) is not None or any(settled(value) is not None for value in nested)
        return is_there is wanted

    return holds


def _with_shortcut(tree: Tree, wanted: bool, in_general: Condition) -> Condition:
    """Spares the commonest comparisons every conversion: an attribute against an integer, or against plain text."""
    name, literal, relation = tree["left"].get("attribute"), _literal(tree["right"]), RELATIONS[tree["relation"]]

    def of_integer(attributes: Flat, unit: str) -> bool:
        value = attributes.get(name)
        if type(value) is int and -INT_LIMIT <= value < INT_LIMIT:
            return relation(value, literal) is wanted
        return in_general(attributes, unit)

    def of_text(attributes: Flat, unit: str) -> bool:
        value = attributes.get(name)
        return relation(value, literal) is wanted if type(value) is str else in_general(attributes, unit)

    if name is not None and type(literal) is int:
        return of_integer
    if name is not None and type(literal) is str and instant(literal) is None:
        return of_text
    return in_general


def _test(tree: Tree) -> Callable[[Any, Any], Truth] | None:
    """Has none for a regular expression, since Python's are not Go's."""
    if tree["op"] in ("compare", "compare_versions"):
        return partial(compare if tree["op"] == "compare" else compare_versions, RELATIONS[tree["relation"]])
    if tree["op"] == "in_versions":
        versions = {version(_literal(leaf)) for leaf in tree.get("among", ())}
        return lambda value, _: None if version(value) is None else version(value) in versions
    return _TESTS.get(tree["op"])


def _is_in(value: Any, entries: Any) -> Truth:
    return Members(entries).includes(value) if type(entries) is list else None


def _of_texts(test: Callable[[str, str], bool], a: Any, b: Any) -> Truth:
    return test(a, b) if type(a) is str and type(b) is str else None


def _contains(whole: Any, part: Any) -> Truth:
    return _is_in(part, whole) if type(whole) is list else _of_texts(str.__contains__, whole, part)


_TESTS: dict[str, Callable[[Any, Any], Truth]] = {
    "bool": lambda value, _: value if type(value) is bool else None,
    "in_attribute": _is_in,
    "contains": _contains,
    "starts_with": partial(_of_texts, str.startswith),
    "ends_with": partial(_of_texts, str.endswith),
}
