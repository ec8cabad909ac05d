"""The protocol's methods. The SDK translates 0.3 to and from them."""

import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from typing import Any, NoReturn

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import RequestHandler, validate_request_params
from a2a.types import Task, TaskState
from a2a.utils import errors
from a2a.utils.task import apply_history_length, validate_history_length, validate_page_size
from django.db.models import Q
from django.db.models.functions import Coalesce
from starlette.types import Scope

from askhuman import tracing, wire
from inbox.models import Request
from inbox.protocols.a2a import questions, tasks
from inbox.protocols.a2a.caller import Caller
from inbox.runtime import callers, capacity, threads, waiting
from inbox.services.common import audit
from inbox.services.common.errors import DATABASE_FAILURES, DatabaseAway, NotFound, Refusal
from inbox.services.lifecycle import paging, presence, settling

logger = logging.getLogger(__name__)

_ROUND_SECONDS = 60  # a parked caller's key is checked again this often
_POLL_GAP_SECONDS = 10  # a caller that has just polled is taken to be waiting this long


@dataclass
class Call:
    caller: Caller
    scope: Scope
    params: Any
    # One that HTTP has a status for, and JSON-RPC no code.
    http_refusal: Refusal | None = None
    is_waiting: bool = False  # for a person

    @contextmanager
    def errors_translated(self) -> Iterator[None]:
        try:
            yield
        except errors.A2AError:
            raise
        except settling.Ended as ended:
            raise errors.TaskNotCancelableError(ended.detail) from None
        except DATABASE_FAILURES:
            self._refuse(DatabaseAway())
        except Refusal as refusal:
            self._refuse(refusal)
        except Exception:
            logger.exception("An A2A call failed.")
            raise errors.InternalError(
                "Something went wrong; the server's log says what."
            ) from None

    def _refuse(self, refusal: Refusal) -> NoReturn:
        if refusal.code == NotFound.code:
            raise errors.TaskNotFoundError("No task has this id.")
        if refusal.status in (409, 413, 422):
            raise errors.InvalidParamsError(refusal.detail.replace("Idempotency-Key", "messageId"))
        self.http_refusal = refusal
        raise errors.InternalError(refusal.detail)

    def _told(self, asked: Request) -> Task:
        return tasks.told(asked, self.caller.address)

    async def send(self, sent: types.SendMessageRequest) -> Task:
        validate_history_length(sent.configuration)
        if sent.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        if sent.message.task_id:
            await self.get(sent.message.task_id)
            raise errors.UnsupportedOperationError(
                "A task is one question; send the next with its contextId and no taskId."
            )
        has_files = any(part.raw for part in sent.message.parts)
        pool = threads.pages if has_files else threads.quick
        trace = tracing.from_headers(self.scope["headers"])
        with self.errors_translated():
            return self._told(await pool.run(questions.ask, self.caller, sent, self.params, trace))

    async def get(self, task_id: str) -> Task:
        with self.errors_translated(), callers.doing(writes=False):
            asked = await threads.quick.run(self.caller.read, task_id)
            if asked.is_open:
                presence.note_waiting(asked.pk, _POLL_GAP_SECONDS)
            return self._told(asked)

    async def outcome(self, task: Task) -> Task:
        """The task once it has ended, or as it stands if the server is stopping or full."""
        self.is_waiting = True
        with self.errors_translated(), suppress(capacity.NoRoom), callers.doing(writes=False):
            while task.status.state == TaskState.TASK_STATE_WORKING and not waiting.room.closing:
                read = partial(self._read_for_wait, task.id)
                asked, _ = await waiting.room.read_when_ready(read, lambda result: result[1])
                await Caller.of(self.scope)  # a wait may outlive its key
                task = self._told(asked)
        return task

    def _read_for_wait(self, task_id: str) -> tuple[Request, waiting.Pending | None]:
        asked = self.caller.read(task_id)
        if not asked.is_open:
            return asked, None
        presence.note_waiting(asked.pk, _ROUND_SECONDS)
        on_leave = partial(presence.note_gone, asked.pk)
        return asked, waiting.until_ended(asked, _ROUND_SECONDS, on_leave)

    async def events(self, task: Task) -> AsyncGenerator[Event]:
        yield task
        task = await self.outcome(task)
        ids: dict[str, Any] = {"task_id": task.id, "context_id": task.context_id}
        for artifact in task.artifacts:
            yield types.TaskArtifactUpdateEvent(**ids, artifact=artifact, last_chunk=True)
        yield types.TaskStatusUpdateEvent(**ids, status=task.status)

    def cancel(self, task_id: str) -> Task:
        with self.errors_translated():
            actor = audit.agent_actor(self.caller.agent)
            return self._told(settling.cancel(self.caller.read(task_id), by="agent", actor=actor))

    def listed(self, query: types.ListTasksRequest) -> types.ListTasksResponse:
        size = query.page_size if query.HasField("page_size") else 50
        validate_page_size(size)
        with self.errors_translated():
            own = self.caller.requests().filter(idempotency_key__startswith="a2a:")
            settling.expire_due(own)
            found = own.alias(changed_at=Coalesce("settled_at", "created_at")).filter(
                _matching(query)
            )
            page = paging.page(found, limit=size, cursor=query.page_token)
            return types.ListTasksResponse(
                tasks=[apply_history_length(self._told(one), query) for one in page.items],
                next_page_token=page.next_cursor or "",
                page_size=size,
                total_size=found.count(),
            )


def _matching(query: types.ListTasksRequest) -> Q:
    wanted = Q()
    if query.context_id:
        wanted &= Q(conversation=wire.storable(query.context_id))
    if query.HasField("status_timestamp_after"):
        wanted &= Q(changed_at__gte=query.status_timestamp_after.ToDatetime(UTC))
    rejected = Q(response__approved=False)
    if query.status == TaskState.TASK_STATE_REJECTED:
        return wanted & rejected
    if query.status:
        statuses = [status for status, state in tasks.STATES.items() if state == query.status]
        return wanted & Q(status__in=statuses) & ~rejected
    return wanted


def _call(context: ServerCallContext) -> Call:
    call: Call = context.state["auth"]
    return call


class Handler(RequestHandler):
    @validate_request_params
    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> Task:
        task = await _call(context).send(params)
        if not params.configuration.return_immediately:
            task = await _call(context).outcome(task)
        return apply_history_length(task, params.configuration)

    @validate_request_params
    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        task = apply_history_length(await _call(context).send(params), params.configuration)
        async for event in _call(context).events(task):
            yield event

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        # Also for a task that has ended, since its answer may have come while the stream was down.
        async for event in _call(context).events(await _call(context).get(params.id)):
            yield event

    async def on_get_task(self, params: types.GetTaskRequest, context: ServerCallContext) -> Task:
        validate_history_length(params)
        return apply_history_length(await _call(context).get(params.id), params)

    async def on_cancel_task(
        self, params: types.CancelTaskRequest, context: ServerCallContext
    ) -> Task:
        return await threads.quick.run(_call(context).cancel, params.id)

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        validate_history_length(params)
        return await threads.pages.run(_call(context).listed, params)

    async def on_get_extended_agent_card(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("The ordinary card says all that there is.")

    async def _no_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = _no_push
    on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = _no_push
    on_delete_task_push_notification_config = _no_push
