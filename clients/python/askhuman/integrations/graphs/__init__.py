"""What the LangChain and LangGraph integrations share."""
