"""Self-contained HTML pages. The templates escape every value."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_PAGES = Environment(
    loader=PackageLoader("socbench", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, script: str | None = None, **values: Any) -> str:
    """`template` and `script` are paths within the package. The page allows that script, by its hash, and no other."""
    source = files("socbench").joinpath(script).read_text(encoding="utf-8") if script else ""
    script_hash = b64encode(sha256(source.encode()).digest()).decode()
    return _PAGES.get_template(template).render(values, script=source, script_hash=script_hash)
