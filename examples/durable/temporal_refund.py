"""A Temporal workflow that waits for an approval, and holds no worker meanwhile.

python examples/durable/temporal_refund.py A-17 40
"""

import asyncio
import os
import sys
from contextlib import suppress
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from askhuman import AskHuman, HumanCancelled, HumanRejected, HumanTimeout


@activity.defn
async def try_refund(order: str, amount: int) -> str | None:
    """Gives None while nobody has decided. Every try finds the same request."""
    key = f"refund/{activity.info().workflow_run_id}"
    call = {"order": order, "amount": amount}
    try:
        async with AskHuman() as human:
            await human.authorize(
                "refund", call, idempotency_key=key, replayable=True, wait_timeout=0
            )
    except HumanTimeout as timeout:
        return "Nobody decided." if timeout.expired else None
    except (HumanRejected, HumanCancelled):
        return "Not refunded."
    # Temporal may run this again, so give `key` to the payment provider too.
    return f"Refunded {amount} on {order}."


@workflow.defn
class Refund:
    def __init__(self) -> None:
        self.was_woken = False

    @workflow.signal
    def wake(self) -> None:
        """Send this from your callback handler. It decides nothing."""
        self.was_woken = True

    @workflow.run
    async def run(self, order: str, amount: int) -> str:
        seconds = 1
        while True:
            self.was_woken = False
            result = await workflow.execute_activity(
                try_refund, args=[order, amount], start_to_close_timeout=timedelta(seconds=30)
            )
            if result:
                return result
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self.was_woken, timeout=seconds)
            seconds = min(2 * seconds, 300)


async def main(order: str, amount: int) -> None:
    client = await Client.connect(os.environ.get("TEMPORAL_ADDRESS", "localhost:7233"))
    # With no cache, a waiting workflow is only a row in Temporal's database.
    worker = Worker(
        client,
        task_queue="refunds",
        workflows=[Refund],
        activities=[try_refund],
        max_cached_workflows=0,
    )
    async with worker:
        result = await client.execute_workflow(
            Refund.run,
            args=[order, amount],
            id=f"refund-{order}",
            task_queue="refunds",
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
    print(result)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
