"""The page at /docs, drawn from the OpenAPI description. Swagger UI would fetch its scripts from a CDN."""

import json
from html import escape
from typing import Any

HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; font: 600 1.15rem ui-monospace, monospace }
nav a { margin-right: 1em; white-space: nowrap }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th, td { text-align: left; vertical-align: top; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #8884 }
th:first-child { width: 22% }
"""


def reference_page(spec: dict[str, Any]) -> str:
    schemas = spec["components"]["schemas"]
    links, sections = [], []
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            title, anchor = escape(f"{method.upper()} {path}"), escape(operation["operationId"])
            links.append(f'<a href="#{anchor}">{title}</a>')
            sections.append(f'<h2 id="{anchor}">{title}</h2><p>{escape(operation.get("description", ""))}</p>')
            if taken := _json_schema(operation.get("requestBody", {})):
                sections.append(_table(schemas.get(_name(taken), taken)))
            if given := _json_schema(operation["responses"].get("200", {})):
                sections.append(f"<p>Returns {_type(given)}.</p>")
    sections += [f'<h2 id="{escape(name)}">{escape(name)}</h2>{_table(schema)}' for name, schema in schemas.items()]
    title = escape(f"{spec['info']['title']} {spec['info']['version']}")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>"
        f'<p>{escape(spec["info"]["description"])} <a href="openapi.json">OpenAPI description</a></p>'
        f"<nav>{' '.join(links)}</nav>{''.join(sections)}</html>"
    )


def _json_schema(body: dict[str, Any]) -> Any:
    return body.get("content", {}).get("application/json", {}).get("schema")


def _name(schema: dict[str, Any]) -> str:
    return str(schema.get("$ref", "")).rpartition("/")[2]


def _table(schema: dict[str, Any]) -> str:
    rows = []
    for name, field in schema.get("properties", {}).items():
        meaning = [field.get("description", "")]
        if name in schema.get("required", ()):
            meaning.append("(required)")
        elif field.get("default"):
            meaning.append(f"(default {json.dumps(field['default'])})")
        rows.append(f"<tr><td><code>{escape(name)}</code><td>{_type(field)}<td>{escape(' '.join(meaning))}")
    return f"<table><tr><th>Field<th>Type<th>Meaning{''.join(rows)}</table>" if rows else ""


def _type(schema: dict[str, Any]) -> str:
    if name := escape(_name(schema)):
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(_type(member) for member in schema["anyOf"] if member.get("type") != "null")
    if "enum" in schema:
        return escape(" | ".join(map(str, schema["enum"])))
    if schema.get("items"):
        return f"list of {_type(schema['items'])}"
    bounds = f" {schema.get('minimum', '')} to {schema['maximum']:,}" if "maximum" in schema else ""
    return escape(f"{schema.get('type', 'any')}{bounds}")
