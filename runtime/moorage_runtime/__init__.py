"""The agent: conversations with a model, and five surfaces on which to have them.

Each part imports only from those above it in this list:

    records   the lines of a session file, which are also a conversation's events
    settings  config.toml, and the options of one conversation
    profile   where a profile keeps its files
    base      cancelling a turn, and hiding keys
    sessions  saved conversations
    models    talking to a model's server
    tools     what the model may call
    agent     a live conversation and its turns. Start reading at `agent/turn.py`
    control   the protocol, and the process that serves one conversation
    client    starting such a process, and talking to it
    surfaces  the terminal, the web page, chat apps, editors and standard I/O
    cli       the commands
    main      what all this adds to the installer's command line
"""

from moorage_versions import __version__

__all__ = ["__version__"]
