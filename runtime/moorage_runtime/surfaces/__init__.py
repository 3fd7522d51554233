"""The ways to have a conversation. No surface imports another.

    terminal  the interactive terminal, and what commands print of sessions
    web       the page of `moorage serve`, and its HTTP API
    chat      chat apps, of which there is one: Telegram
    editor    `moorage acp`, for editors
    stdio     `moorage -p` and `moorage control`, for scripts and programs

They share `commands` (what follows a slash), `mentions` (what may follow an @), `export` and
`labels` (the words). Start at `stdio/one_shot.py`, the smallest.
"""
