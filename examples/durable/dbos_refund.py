"""A DBOS workflow that waits for an approval, and holds no thread meanwhile.

python examples/durable/dbos_refund.py A-17 40
"""

import asyncio
import sys

from dbos import DBOS, SetWorkflowID

from askhuman import AskHuman, HumanCancelled, HumanRejected, HumanTimeout


@DBOS.step(retries_allowed=True, max_attempts=10)
async def try_refund(key: str, order: str, amount: int) -> str | None:
    """Gives None while nobody has decided. Every try finds the same request."""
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
    # DBOS may run this again, so give `key` to the payment provider too.
    return f"Refunded {amount} on {order}."


@DBOS.workflow()
async def refund(order: str, amount: int) -> str:
    seconds = 1
    while not (result := await try_refund(DBOS.workflow_id, order, amount)):
        # Your callback handler can end this early, with DBOS.send(workflow_id, True, "wake").
        await DBOS.recv_async("wake", timeout_seconds=seconds)
        seconds = min(2 * seconds, 300)
    return result


async def main(order: str, amount: int) -> None:
    DBOS(config={"name": "refunds", "run_admin_server": False})
    DBOS.launch()
    with SetWorkflowID(f"refund-{order}"):
        handle = await DBOS.start_workflow_async(refund, order, amount)
    print(await handle.get_result())


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
