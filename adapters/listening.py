from adapters.replies import Listens

__all__ = ["Listens"]
