"""Remake docs/api.md from the docstrings: `python -m tools.make_reference`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ampviz

TARGET = Path(__file__).parent.parent / "docs/api.md"
HEADING = """# API reference

Everything here is reached by `import ampviz as av`. This page is made from the docstrings, whose
examples run in the tests. A bad argument raises a `ValueError` that names it. A `.status` compares
equal to `"converged"`, `"diverged"` or `"max_iter"`. In a notebook, a result shows a summary and a
figure.
"""


def reference() -> str:
    entries = (entry for name in ampviz.__all__ for entry in describe(name, getattr(ampviz, name)))
    return "\n".join([HEADING, *entries])


def describe(name: str, thing: Any, level: int = 2) -> Iterator[str]:
    yield f"{'#' * level} `{name}`\n"
    if not inspect.ismodule(thing) and not inspect.isabstract(thing):
        yield f"```python\n{name.rpartition('.')[2]}{parameters(thing)}\n```\n"
    # Each run of example lines becomes a code block.
    yield re.sub(r"(?m)^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", inspect.getdoc(thing) or "") + "\n"
    for member_name, member in members(thing):
        yield from describe(f"{name}.{member_name}", member, level + 1)


def members(thing: Any) -> Iterator[tuple[str, Any]]:
    """What a module lists in `__all__`, or a class's own documented methods."""
    if inspect.ismodule(thing):
        yield from ((name, getattr(thing, name)) for name in thing.__all__)
    elif inspect.isclass(thing):
        for name, member in vars(thing).items():
            is_method = inspect.isfunction(member) or isinstance(member, classmethod)
            if is_method and member.__doc__ and (name == "__call__" or not name.startswith("_")):
                yield name, getattr(thing, name)


def parameters(thing: Any) -> str:
    given = inspect.signature(thing).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    return str(inspect.Signature(plain))


if __name__ == "__main__":
    TARGET.write_text(reference(), encoding="utf-8")
