"""Coroutines that raise when tested for truth, so that a missing `await` never passes for a yes."""

from collections.abc import Callable, Coroutine, Generator
from functools import WRAPPER_ASSIGNMENTS, update_wrapper
from types import CoroutineType, MethodType
from typing import Any, NoReturn, TypeVar, cast

T = TypeVar("T")
AsyncFunctionT = TypeVar("AsyncFunctionT", bound=Callable[..., Coroutine[Any, Any, Any]])


class MustAwait(Coroutine[Any, Any, T]):
    def __init__(self, coroutine: Coroutine[Any, Any, T], name: str) -> None:
        self._coroutine, self._name = coroutine, name

    def __bool__(self) -> NoReturn:
        self._coroutine.close()
        raise TypeError(
            f"{self._name}() was not awaited, so it did nothing. Put `await` before it."
        )

    def __await__(self) -> Generator[Any, None, T]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._coroutine, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Frameworks await a result only if `inspect.iscoroutine` holds for it."""
        return CoroutineType


class _AsyncFunction:
    """`inspect.iscoroutinefunction` holds for an object that has an async function's code."""

    def __init__(self, function: Callable[..., Coroutine[Any, Any, Any]]) -> None:
        self._function = function
        code = ("__code__", "__defaults__", "__kwdefaults__", "__globals__")
        update_wrapper(self, function, (*WRAPPER_ASSIGNMENTS, *code))

    def __call__(self, /, *args: Any, **kwargs: Any) -> MustAwait[Any]:
        return MustAwait(self._function(*args, **kwargs), self._function.__name__)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)


def must_await(function: AsyncFunctionT) -> AsyncFunctionT:
    return cast(AsyncFunctionT, _AsyncFunction(function))
