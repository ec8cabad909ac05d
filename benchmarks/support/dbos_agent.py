"""DBOS under the driver's loads. It is a library, so they run inside this, its own process.

python -m benchmarks.support.dbos_agent DATABASE_URL LOAD OPTIONS_AS_JSON
"""

import asyncio
import json
import os
import sys

import uvloop
from dbos import DBOS

from benchmarks.support import driver

_resumed = {}


@DBOS.workflow()
async def approval(question, context):
    answer = await DBOS.recv_async("answer", timeout_seconds=86400)
    # The agent is awake from here. The write that ends the workflow is not waited for.
    _event_of(DBOS.workflow_id).set()
    return answer


def _event_of(workflow_id):
    return _resumed.setdefault(workflow_id, asyncio.Event())


class Dbos:
    port = None

    async def create(self, _):
        handle = await DBOS.start_workflow_async(approval, driver.QUESTION, driver.CONTEXT)
        return handle.workflow_id

    async def wait(self, _, workflow_id):
        await _event_of(workflow_id).wait()

    async def answer(self, _, workflow_id):
        await DBOS.send_async(workflow_id, {"approved": True}, "answer")


async def main(database_url, load, options):
    DBOS(config={"name": "bench", "system_database_url": database_url, "log_level": "ERROR"})
    DBOS.launch()
    await driver.round_trips(Dbos(), count=driver.WARM_UP)
    print(json.dumps(await getattr(driver, load)(Dbos(), **json.loads(options))), flush=True)
    os._exit(0)  # workflows that nobody answers would keep it


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
