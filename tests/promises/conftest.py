from support.conversations import model
from support.llama import llama

__all__ = ["llama", "model"]
