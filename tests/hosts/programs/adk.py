import asyncio
import os

from google.adk.agents import Agent
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner

from askhuman import AskHuman
from askhuman.integrations.google_adk import ApprovalPlugin


def refund(order: str, amount: int = 5) -> str:
    """Refund an order."""
    print("REFUNDED", order, amount)
    return "Refunded."


os.environ["GOOGLE_API_KEY"] = "none"
model = Gemini(model="gemini-2.5-flash", base_url=os.environ["MODEL_URL"])
agent = Agent(name="shop", model=model, tools=[refund])
runner = InMemoryRunner(agent, plugins=[ApprovalPlugin(AskHuman(), editable=True)])
try:
    asyncio.run(runner.run_debug("Go.", quiet=True))
except RuntimeError as error:
    print(error)
