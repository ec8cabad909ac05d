"""Makes a function wait for a person's approval of each call."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial, wraps
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar, cast, get_type_hints

from pydantic import (
    ConfigDict,
    Field,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)
from pydantic.fields import FieldInfo

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.operations import asking, calls, schemas, shutdown
from askhuman.operations.asker import approval_of
from askhuman.operations.corrections import Problem, problems_in
from askhuman.text import mask_secrets
from askhuman.transport.session import Session
from askhuman.transport.steps import Steps, to_json

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])
Key = str | Callable[..., str | None]
_Parameter = inspect.Parameter


def _filled_in(question: str, arguments: dict[str, Any]) -> str:
    """Other braces stay as they are. A secret is masked, since notices quote the question."""
    shown = mask_secrets(arguments)
    return re.sub(r"\{(\w+)\}", lambda found: str(shown.get(found[1], found[0])), question)


class Gate:
    def __init__(
        self,
        session: Session,
        function: Callable[..., Any],
        *,
        question: str | None,
        name: str | None,
        editable: bool,
        ignore: Collection[str],
        key: Key | None,
        replayable: bool,
        wait_timeout: float | None,
        fields: Mapping[str, Any],
    ) -> None:
        self._session, self._function, self._question = session, function, question
        self._name = name or function.__name__
        self._editable, self._wait_timeout, self._fields = editable, wait_timeout, fields
        self._signature = inspect.signature(function)
        names = list(self._signature.parameters)
        if unknown := set(ignore) - set(names):
            raise TypeError(f"ignore names {unknown.pop()!r}, which {self._name} does not take.")
        if "idempotency_key" in fields:
            raise TypeError('Each call needs its own idempotency_key: give key="refund/{order}".')
        if isinstance(key, str):
            named = re.findall(r"\{(\w+)", key)
            if not named or set(named) - set(names):
                raise TypeError(f"key must name arguments of {self._name} in braces, not {key!r}.")
        else:
            shutdown.watch_sigterm()
        if replayable and key is None:
            raise TypeError("replayable needs a key that names the step.")
        self._key, self._replayable = key, replayable
        receiver = {"self", "cls"} & set(names[:1])
        self._shown = [name for name in names if name not in {*ignore, *receiver}]

    def wrapped(self, function: FunctionT) -> FunctionT:
        if inspect.isasyncgenfunction(function):
            raise TypeError("require_approval cannot guard an async generator.")

        @wraps(function)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            call = self._session.run(self._approved(self._signature.bind(*args, **kwargs)))
            return function(*call.args, **call.kwargs)

        @wraps(function)
        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            steps = self._approved(self._signature.bind(*args, **kwargs))
            call = await self._session.run_async(steps)
            return await function(*call.args, **call.kwargs)

        return cast(FunctionT, awaiting if inspect.iscoroutinefunction(function) else blocking)

    def _approved(self, call: inspect.BoundArguments) -> Steps[inspect.BoundArguments]:
        call.apply_defaults()
        for name, value in call.arguments.items():
            if isinstance(value, FieldInfo):  # as under Pydantic's validate_call
                if value.is_required():
                    raise TypeError(f"missing a required argument: {name!r}")
                call.arguments[name] = value.get_default(call_default_factory=True)
        asked = {name: self._as_json(name, call.arguments[name]) for name in self._shown}
        schema = self._schema if self._editable else None
        question = approval_of(self._name, asked, editable=self._editable, schema=schema)
        if self._question:
            question["question"] = _filled_in(self._question, asked)
        answer = yield from asking.spent_approval(
            self._session,
            {**question, **self._fields, "idempotency_key": self._key_of(call)},
            partial(self._problems, call),
            self._wait_timeout,
            self._replayable,
        )
        approved = answer.arguments or {}
        for name in self._changed(call, approved):
            try:
                call.arguments[name] = self._rebuilt(name, approved[name], call.arguments[name])
            except (ValidationError, PydanticUserError) as error:
                detail = f"The approved {name} does not fit {self._name}: {error}"
                raise AskHumanError(detail) from None
        return call

    def _key_of(self, call: inspect.BoundArguments) -> str | None:
        if isinstance(self._key, str):
            step: str | None = self._key.format(**call.arguments)
        else:
            step = self._key(*call.args, **call.kwargs) if self._key else None
        # With the name, so that two functions can both be keyed by the same order or job.
        return None if step is None else calls.derived_key(self._name, step)

    def _changed(self, call: inspect.BoundArguments, approved: dict[str, Any]) -> list[str]:
        """The caller's object is used only while it still says what the person approved."""
        now = {name: self._as_json(name, call.arguments[name]) for name in self._shown}
        return [name for name in now if wire.canonical(now[name]) != wire.canonical(approved[name])]

    def _problems(self, call: inspect.BoundArguments, edit: dict[str, Any]) -> list[Problem]:
        if missing := [name for name in self._shown if name not in edit]:
            return [Problem((name,), "Field required") for name in missing]
        problems = []
        for name in self._changed(call, edit):
            try:
                self._rebuilt(name, edit[name], call.arguments[name])
            except ValidationError as error:
                problems += problems_in(error, name)
            except PydanticUserError:
                problems.append(Problem((name,), "This argument cannot be changed"))
        return problems

    def _as_json(self, name: str, value: Any) -> Any:
        try:
            return json.loads(to_json(value))
        except AskHumanError as error:
            raise AskHumanError(
                f"The argument {name} of {self._name} cannot be shown to a person; list it in "
                f"`ignore` if it is no part of the action. {error}"
            ) from None

    def _rebuilt(self, name: str, approved: Any, given: Any) -> Any:
        """The approved value, in the parameter's type or else in that of the caller's value."""
        is_plain = given is None or type(given) in (bool, int, float, str, list, dict)
        kind = self._types.get(name, Any if is_plain else type(given))
        return TypeAdapter(kind).validate_json(to_json(approved))

    def _annotation(self, parameter: _Parameter) -> Any:
        """Each is read alone, so that a name imported only for type checkers loses no other's."""
        holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
        names = getattr(inspect.unwrap(self._function), "__globals__", {})
        try:
            hint = get_type_hints(holder, names, include_extras=True)["hint"]
        except NameError:
            hint = Any
        hint = Any if hint is parameter.empty else hint
        limits = parameter.default.metadata if isinstance(parameter.default, FieldInfo) else ()
        return Annotated[hint, *limits] if limits else hint

    @cached_property
    def _types(self) -> dict[str, Any]:
        types: dict[str, Any] = {}
        for name in self._shown:
            parameter = self._signature.parameters[name]
            kind, hint = parameter.kind, self._annotation(parameter)
            if kind is _Parameter.VAR_POSITIONAL:
                types[name] = list[hint]  # type: ignore[valid-type]
            elif kind is _Parameter.VAR_KEYWORD:
                types[name] = dict[str, hint]  # type: ignore[valid-type]
            elif hint is not Any:
                types[name] = hint
        return types

    @cached_property
    def _schema(self) -> dict[str, Any]:
        # By alias, since a parameter may have a name that a model cannot, such as `schema`.
        fields: dict[str, Any] = {
            f"field_{index}": (self._types.get(name, Any), Field(alias=name))
            for index, name in enumerate(self._shown)
        }
        try:
            model = create_model(self._name, __config__=ConfigDict(extra="forbid"), **fields)
            return schemas.of_form(model)
        except PydanticUserError as error:
            raise AskHumanError(f"{self._name} cannot be editable: {error.message}") from None
