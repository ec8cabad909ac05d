"""The server uses only what Django and Django Ninja document, so that upgrades are routine."""

import ast
import re

import pytest

from tests.support.server import ROOT

# Add a module once you have found it in their documentation.
DOCUMENTED_MODULES = re.compile(
    r"""django(
        |\.(apps|conf|dispatch|forms|http|shortcuts|template|urls|db)
        |\.contrib(\.(auth|messages|sessions|staticfiles|postgres)(\.\w+)*)?
        |\.core(\.(cache|exceptions|paginator|signals|signing|validators|wsgi))?
        |\.core\.(management(\.base)?|files\.uploadedfile|serializers\.json)
        |\.db\.(migrations|transaction|backends\.signals)
        |\.db\.models(\.(functions|signals|expressions|lookups))?
        |\.forms\.(widgets|renderers|formsets)
        |\.middleware\.csrf|\.template\.(loader|defaultfilters)|\.templatetags\.static
        |\.utils(\.(cache|dateparse|decorators|deprecation|encoding|functional|html|http))?
        |\.utils\.(module_loading|safestring|text|timezone|translation)
        |\.views(\.generic|\.decorators\.\w+)?
    )|ninja(\.(errors|operation|parser|security))?""",
    re.VERBOSE,
)
UNDOCUMENTED_NAMES = {"PathView", "parse_cookie"}
DOCUMENTED_UNDERSCORES = {"_meta", "_state", "_base_manager", "_default_manager"}
NAMED_TUPLE_METHODS = {"_asdict", "_replace", "_fields", "_make"}
DOCUMENTED_ON_CONNECTION = {"alias", "close", "cursor", "execute_wrapper", "vendor"}
UNDOCUMENTED_ATTRIBUTES = {"cached_col", "concrete_fields", "get_compiler", "ops"}


def private_uses(source):
    tree = ast.parse(source)
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    own |= {ast.unparse(node.target) for node in ast.walk(tree) if isinstance(node, ast.AnnAssign)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (one.name for one in node.names if _is_private_module(one.name))
        elif isinstance(node, ast.ImportFrom) and _is_theirs(node.module or ""):
            for one in node.names:
                is_private = one.name.startswith("_") or one.name in UNDOCUMENTED_NAMES
                if is_private or _is_private_module(node.module):
                    yield f"{node.module}.{one.name}"
        elif isinstance(node, ast.Attribute) and node.attr not in own and _is_private(node):
            yield ast.unparse(node)


def _is_theirs(module):
    return module.partition(".")[0] in ("django", "ninja")


def _is_private_module(module):
    return _is_theirs(module) and not DOCUMENTED_MODULES.fullmatch(module)


def _is_private(node):
    owner = ast.unparse(node.value)
    if owner == "connection" and node.attr not in DOCUMENTED_ON_CONNECTION:
        return True
    if re.fullmatch(r"_[^_]\w*", node.attr) and owner not in ("self", "cls", "os"):
        return node.attr not in DOCUMENTED_UNDERSCORES | NAMED_TUPLE_METHODS
    return node.attr in UNDOCUMENTED_ATTRIBUTES


def test_the_server_uses_no_private_name():
    files = [
        path for folder in ("inbox", "askhuman_site") for path in (ROOT / folder).rglob("*.py")
    ]
    found = [
        f"{path.relative_to(ROOT)}: {name}"
        for path in files
        if "migrations" not in path.parts  # Django writes those
        for name in private_uses(path.read_text())
    ]

    assert files
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "source",
    [
        "from django.core.handlers.base import BaseHandler",
        "from django.db.models.query import get_related_populators",
        "import django.db.migrations.executor",
        "from ninja.operation import PathView",
        "response._resource_closers.clear()",
        "queryset.query.get_compiler('default')",
        "connection.ensure_connection()",
    ],
)
def test_a_private_name_is_noticed(source):
    assert list(private_uses(source))
