"""The control protocol, and the process that serves one conversation with it.

Start at `protocol`, which lists the methods. `rpc` frames them as JSON-RPC, `methods` carries
them out, `server` takes them on the conversation's socket, and `process` is the program that
`moorage --conversation` runs.
"""
