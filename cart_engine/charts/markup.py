"""HTML and SVG elements in which text stays text."""

from functools import cache
from html import escape
from importlib.resources import files


class Html(str):
    """Finished markup, which `tag` and Jinja take as it is, and a notebook shows."""

    def __html__(self) -> str:
        return self

    def _repr_html_(self) -> str:
        styles = style_sheet().replace(":root", ".cart-notebook") + style_sheet("notebook")  # the page is not ours
        # MathJax would take the text between two dollar signs for a formula.
        return tag("div", tag("style", Html(styles)), self, class_="cart-notebook tex2jax_ignore mathjax_ignore")


def tag(name: str, /, *content: object, **attributes: object) -> Html:
    """Write an element. `class_` is `class`, `text_anchor` is `text-anchor`, and what is None is left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{written}>{joined(*content)}</{name}>")


def joined(*content: object) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in content if part is not None))


@cache
def style_sheet(name: str = "charts") -> str:
    return (files("cart_engine.charts") / f"{name}.css").read_text(encoding="utf-8")
