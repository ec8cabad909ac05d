"""A refusal that says which field it is about, so that a form can put it beside that field."""

from collections.abc import Sequence

from inbox.services.common.errors import Invalid, place


class InvalidField(Invalid):
    """`path` leads to the field, and `problem` is a sentence that does not name it."""

    def __init__(self, path: Sequence[str | int], problem: str, *, code: str | None = None) -> None:
        super().__init__(f"{place(path)}: {problem}" if path else problem, code=code)
        self.path = tuple(path)
        self.problem = problem
