"""Renders odd's static pages from the templates in `templates/`."""

import base64
from functools import cache

import jinja2

from odd_core.formats.scores import format_score


def render(template: str, **values: object) -> str:
    """Return the HTML of `templates/<template>`, with every value escaped."""
    html = _environment().get_template(template).render(values)
    # A file name that is not UTF-8 holds lone surrogates, which no page can.
    return html.encode(errors="replace").decode()


def data_uri(data: bytes, media_type: str = "image/jpeg") -> str:
    """Return an address that holds the picture itself, so that a page needs no other file."""
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("odd_core.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = data_uri
    environment.filters["score"] = format_score
    environment.filters["thousands"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment
