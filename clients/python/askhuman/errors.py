"""What the clients raise. Catching AskHumanError catches them all."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askhuman.wire import Answer, Cancellation


class AskHumanError(Exception):
    """`status_code` and `code` are the server's, where it was the server that refused."""

    def __init__(
        self,
        detail: str,
        *,
        status_code: int | None = None,
        code: str | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status_code = status_code
        self.code = code
        self.request_id = request_id

    def __reduce__(self) -> tuple[Any, ...]:
        # Task queues and process pools pickle errors, and the constructors below differ.
        return Exception.__new__, (type(self), *self.args), {**vars(self), "args": self.args}


class HumanTimeout(AskHumanError):
    """Nobody answered in time. Unless `expired`, the request is open and can be waited for."""

    request_id: str

    def __init__(self, request_id: str, *, expired: bool) -> None:
        outcome = "expired without an answer" if expired else "was not answered in the time given"
        super().__init__(f"Request {request_id} {outcome}.", request_id=request_id)
        self.expired = expired


class HumanCancelled(AskHumanError):
    """The agent withdrew the request, or a person dismissed it or sent it back.

    If it was sent back, `question` is what they want to know. Ask again with `follows`.
    """

    request_id: str

    def __init__(self, request_id: str, cancellation: Cancellation | None = None) -> None:
        self.question = cancellation.reason if cancellation and cancellation.question else None
        verb = "dismissed" if cancellation and cancellation.by == "person" else "cancelled"
        if self.question:
            verb = "sent back with a question, which you must answer before you ask again"
        ending = f": {cancellation.reason}" if cancellation and cancellation.reason else "."
        super().__init__(f"Request {request_id} was {verb}{ending}", request_id=request_id)
        self.cancellation = cancellation


class HumanDeliveryError(AskHumanError):
    """In embedded mode, every notice failed for good. The request is still open."""

    request_id: str

    def __init__(self, request_id: str, causes: str) -> None:
        super().__init__(f"Request {request_id} reached nobody. {causes}", request_id=request_id)


class HumanRejected(AskHumanError):
    """A gate's action was rejected, so it did not run. `answer.answer` gives the reason."""

    request_id: str

    def __init__(self, answer: Answer) -> None:
        ending = "." if answer.answer == answer.selected_option else f": {answer.answer}"
        super().__init__(f"Rejected by {answer.respondent}{ending}", request_id=answer.request_id)
        self.answer = answer
