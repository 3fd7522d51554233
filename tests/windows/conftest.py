from support.conversations import model

__all__ = ["model"]
