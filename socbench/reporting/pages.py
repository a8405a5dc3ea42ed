"""Self-contained HTML pages. The templates escape every value."""

from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from socbench.reporting.axes import png


def render(template: str, **values: Any) -> str:
    loader = PackageLoader("socbench.reporting")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return pages.get_template(template).render(values)


def embedded(figure: Figure) -> str:
    return "data:image/png;base64," + b64encode(png(figure, dpi=150)).decode()
