"""Conversations on standard input and output, for scripts and programs.

Start at `one_shot`, which is `moorage -p`: the one surface that runs a turn in its own process.
`relay` is `moorage control`, which passes the control protocol on to conversations' processes.
"""
