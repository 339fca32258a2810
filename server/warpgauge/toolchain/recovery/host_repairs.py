"""The edits of one round of set_aside.py, found in the syntax tree of the preprocessed text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from warpgauge.model import Location, Message
from warpgauge.source.line_markers import stretches
from warpgauge.toolchain.fast.declarations import declarations
from warpgauge.toolchain.front_end import Preprocessed

STAND_IN = "__warpgauge_any"
_TYPE, _VALUE = STAND_IN.encode(), b"__warpgauge_value"
_OPERATORS = """== != < > <= >= + - * / % & | ^ << >> += -= *= /= |= &=""".split()
STAND_INS = (
    "struct @ { template <class... A> @(A&&...); template <class T> operator T() const; "
    "template <class... A> @ operator()(A&&...) const; template <class T> @& operator[](T&&) const; "
    "@& operator*() const; bool operator!() const; explicit operator bool() const; "
    + "".join(f"template <class A, class B> friend @ operator{sign}(A&&, B&&); " for sign in _OPERATORS)
    + f"}}; extern @ {_VALUE.decode()}; "
).replace("@", STAND_IN)
_UNDEFINED = re.compile(r'identifier "(\w+)" is undefined$|has no member "(\w+)"$|^(\w+) is not a template')
_DEVICE = re.compile(rb"__attribute__\(\((?:device|global|constant|shared)\)\)")
_ATTRIBUTE = re.compile(rb"__attribute__\s*(?=\(\()")
_BRACKET = re.compile(rb"[()]")
_WORD = re.compile(rb"[A-Za-z_]\w*")
_LISTS = {
    *("translation_unit", "declaration_list", "field_declaration_list", "compound_statement", "else_clause"),
    *("template_declaration", "try_statement", "case_statement", "labeled_statement"),
}
_WITH_BODY = {
    *("namespace_definition", "linkage_specification", "struct_specifier", "class_specifier", "catch_clause"),
    *("function_definition", "for_statement", "for_range_loop"),
}
_CONDITIONAL = {"if_statement", "while_statement", "do_statement", "switch_statement"}
_NAME_PARTS = {"qualified_identifier", "template_type", "template_function"}
Edits = dict[tuple[int, int], bytes]


class _InDeviceCode(Exception):
    pass


class HostRepairs:
    """The user's part of a preprocessed text, parsed at the offsets that it has in the whole."""

    def __init__(self, source: Preprocessed, is_users: Callable[[str], bool]) -> None:
        self._source, self._text = source, source.head + source.rest
        self._lines: dict[tuple[str, int], list[tuple[int, int]]] = {}
        visible = bytearray(b" " * len(self._text))
        for stretch in stretches(self._text, is_users):
            offset = stretch.start + 1
            for number, line in enumerate(self._text[offset : stretch.end].split(b"\n"), stretch.line):
                if line.strip() and not line.startswith(b"#"):
                    visible[offset : offset + len(line)] = line
                    span = offset + len(line) - len(line.lstrip()), offset + len(line)
                    self._lines.setdefault((stretch.path, number), []).append(span)
                offset += len(line) + 1
        _hide_attributes(visible)
        # The grammar stumbles over some device code, which is never edited anyway.
        for start, end, _ in declarations(bytes(visible)):
            opening = visible.find(b"{", start, end)
            is_function = opening > 0 and visible[end - 1] == ord("}")
            lead = max(start, *(self._text.rfind(sign, start, opening) for sign in (b";", b"}")))
            if is_function and _DEVICE.search(self._text, lead, opening):
                visible[opening + 1 : end - 1] = b" " * (end - opening - 2)
        self._root = Parser(Language(tree_sitter_cuda.language())).parse(bytes(visible)).root_node

    def _of(self, node: Node) -> bytes:
        return self._text[node.start_byte : node.end_byte]

    def _is_device(self, node: Node) -> bool:
        """Attributes are hidden from the parser, so those before the node count too."""
        body = node.child_by_field_name("body")
        before = node.prev_sibling or (node.parent.prev_sibling if node.parent else None)
        start = max(before.end_byte if before else 0, self._text.rfind(b";", 0, node.start_byte))
        start = max(start, self._text.rfind(b"}", start, node.start_byte))
        return bool(_DEVICE.search(self._text, start, body.start_byte if body else node.end_byte))

    def repairs(self, errors: tuple[Message, ...], removed: list[Location]) -> Edits:
        """The edits that get past these errors; empty if only the user can fix them.

        An undefined name can cause errors far beyond its line, so errors in device code are ignored
        while there are undefined names to replace with placeholders.
        """
        culprits: list[tuple[Node, Location, Message]] = []
        all_in_host_code = True
        for error in errors:
            places = [place for place in (error.location, *error.through) if place]
            place = next((each for each in places if (each.path, each.line) in self._lines), None)
            try:
                for start, end in self._lines[place.path, place.line] if place else ():
                    culprits += [
                        (node, place, error) for node in self._culprits(self._root, start, end) if place
                    ]
            except _InDeviceCode:
                place = None
            all_in_host_code = all_in_host_code and place is not None
        names = {name for node, _, error in culprits for name in self._undefined_in(node, error)}
        edits = dict(self._placeholder_edits(names)) if names else {}
        if not edits and all_in_host_code:
            for node, place, _ in culprits:
                edits.update(self._removal(node))
                removed.append(place)
        return edits

    def _culprits(self, node: Node, start: int, end: int) -> Iterator[Node]:
        """The smallest statements, conditions and declarations that overlap a line."""
        if node.end_byte <= start or end <= node.start_byte or not node.is_named:
            return
        body = node.child_by_field_name("body") if node.type in _WITH_BODY else None
        if node.type not in _LISTS and node.type not in _CONDITIONAL and self._is_device(node):
            raise _InDeviceCode
        if node.type in _LISTS or node.type in _CONDITIONAL:
            inside = [each for child in node.children for each in self._culprits(child, start, end)]
        else:
            inside = list(self._culprits(body, start, end)) if body else []
        is_scope = node.type in ("translation_unit", "declaration_list", "namespace_definition")
        if inside or is_scope:
            yield from inside
        elif node.type not in _LISTS:
            yield node

    def _undefined_in(self, node: Node, error: Message) -> set[bytes]:
        if match := _UNDEFINED.search(error.text):
            return {(match[1] or match[2] or match[3]).encode()} if STAND_IN not in error.text else set()
        if "namespace name" not in error.text:
            return set()
        scopes = set(re.findall(rb"(\w+)\s*::", self._of(node)))
        return {
            name
            for name in scopes
            if not re.search(rb"(?:namespace|class|struct|using) %s\b" % name, self._text)
        }

    def _placeholder_edits(self, names: set[bytes]) -> Iterator[tuple[tuple[int, int], bytes]]:
        pattern = re.compile(rb"\b(?:%s)\b" % b"|".join(names))
        for start, end in (span for spans in self._lines.values() for span in spans):
            for match in pattern.finditer(self._text, start, end):
                node = self._root.descendant_for_byte_range(*match.span())
                if not node or node.type not in ("identifier", "type_identifier", "namespace_identifier"):
                    continue
                while node.parent and node.parent.type in _NAME_PARTS:
                    node = node.parent
                role = _role(node)
                if (
                    role != "declarator"
                    and not self._in_device_function(node)
                    and not self._is_shadowed(node)
                ):
                    yield (node.start_byte, node.end_byte), _TYPE if role == "type" else _VALUE

    def _is_shadowed(self, node: Node) -> bool:
        """A name that is undefined in one function may be a variable in another."""
        function = next((each for each in _ancestors(node) if each.type == "function_definition"), None)
        declared = rb"(?<!return)(?<!else)(?<!case)(?:\w\s+|\w\s*[*&]\s*)%s\s*[=;,\[)]" % re.escape(
            self._of(node)
        )
        return (
            function is not None and _role(node) != "type" and bool(re.search(declared, self._of(function)))
        )

    def _in_device_function(self, node: Node) -> bool:
        kinds = ("function_definition", "lambda_expression")
        return any(each.type in kinds and self._is_device(each) for each in _ancestors(node))

    def _removal(self, node: Node) -> Edits:
        """Edits that remove a failing node.

        Later lines use a declaration's name, so in successive rounds its value is replaced, then its type,
        and only then is it removed.
        """
        whole = node.start_byte, node.end_byte
        if node.type in ("condition_clause", "parenthesized_expression") and node.parent:
            if self._of(node) != b"(%s)" % _VALUE:
                return {whole: b"(%s)" % _VALUE}
            return {(node.parent.start_byte, node.parent.end_byte): b";"}
        if node.type in ("declaration", "field_declaration"):
            declarators = node.children_by_field_name("declarator")
            given = [value for each in declarators if (value := each.child_by_field_name("value"))]
            if new := [
                value for value in given if self._of(value) != _VALUE and value.type != "argument_list"
            ]:
                return {(value.start_byte, value.end_byte): _VALUE for value in new}
            names = [name for each in declarators for name in _WORD.findall(self._of(each))[:1]]
            if names and self._of(node) != (simple := b"%s %s;" % (_TYPE, b", ".join(names))):
                return {whole: simple}
        if node.parent and node.parent.type == "template_declaration":
            whole = node.parent.start_byte, node.parent.end_byte
        return {whole: b";"}

    def edited(self, edits: Edits) -> Preprocessed:
        """Line ends and markers stay, so every line keeps its number."""
        parts, position, cut = [], 0, len(self._source.head)
        for (start, end), new in sorted(edits.items(), key=lambda edit: (edit[0][0], -edit[0][1])):
            if start >= position:
                new += b"".join(re.findall(rb"\n(?:#.*)?", self._text[start:end]))
                parts += [self._text[position:start], new]
                cut += len(new) - (end - start) if end <= len(self._source.head) else 0
                position = end
        text = b"".join([*parts, self._text[position:]])
        return replace(self._source, head=text[:cut], rest=text[cut:])

    def _declarations(self, node: Node) -> Iterator[Node]:
        for child in node.named_children:
            if child.type in ("namespace_definition", "linkage_specification", "declaration_list"):
                yield from self._declarations(child)
            elif child.type == "template_declaration":
                yield child.named_children[-1]
            else:
                yield child

    def _declared_names(self, node: Node) -> set[bytes]:
        named = [*node.children_by_field_name("name"), *node.children_by_field_name("declarator")]
        if (kind := node.child_by_field_name("type")) and kind.child_by_field_name("body"):
            named += kind.children_by_field_name("name")
        return {word for each in named for word in _WORD.findall(self._of(each))[:1]} - {_TYPE, _VALUE}

    def names_declared_around(self, edits: Edits) -> set[bytes]:
        """The types, constants and functions whose declarations are edited; a body is no declaration."""
        names: set[bytes] = set()
        for node in self._declarations(self._root):
            body = node.child_by_field_name("body") if node.type == "function_definition" else None
            limit = body.start_byte if body else node.end_byte
            if any(node.start_byte < end and start < limit for start, end in edits):
                names |= self._declared_names(node)
        return names

    def device_code_uses(self, names: set[bytes]) -> bool:
        words = [(node, set(_WORD.findall(self._of(node)))) for node in self._declarations(self._root)]
        while names:
            users = [node for node, used in words if used & names]
            if any(self._is_device(node) or _DEVICE.search(self._of(node)) for node in users):
                return True
            words = [(node, used) for node, used in words if not used & names]
            names = {
                name
                for node in users
                if node.type != "function_definition"
                for name in self._declared_names(node)
            }
        return False


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def _role(node: Node) -> str | None:
    parent = node.parent
    if (
        node.type == "type_identifier"
        and parent
        and parent.type not in ("type_definition", "struct_specifier")
    ):
        return "type"
    return parent.field_name_for_child(parent.children.index(node)) if parent else None


def _hide_attributes(text: bytearray) -> None:
    """The grammar knows attributes in only some of the places where CUDA's keywords put them."""
    end = 0
    while attribute := _ATTRIBUTE.search(text, end):
        depth, end = 0, attribute.end()
        for bracket in _BRACKET.finditer(text, end):
            depth += 1 if bracket[0] == b"(" else -1
            if depth == 0:
                end = bracket.end()
                break
        text[attribute.start() : end] = b" " * (end - attribute.start())
