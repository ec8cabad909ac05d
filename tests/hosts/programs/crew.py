import os

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

from askhuman import SyncAskHuman
from askhuman.integrations.crewai import require_approvals


@tool
def refund(order: str, amount: int = 5) -> str:
    """Refund an order."""
    print("REFUNDED", order, amount)
    return "Refunded."


require_approvals(SyncAskHuman(), editable=True)
model = LLM(model="openai/gpt-4o", base_url=os.environ["MODEL_URL"], api_key="none")
agent = Agent(role="Shop", goal="Refund", backstory="None", llm=model, tools=[refund])
Crew(agents=[agent], tasks=[Task(description="Go.", expected_output="Done", agent=agent)]).kickoff()
