"""Talk to model servers. Start at `client`, which sends a request and streams the reply.

selection    which model, server and API
credentials  the key and the headers that belong to that server
api          what an API's module provides: `openai`, `responses` and `anthropic`
quirks       where a vendor departs from its API
window       how much the server can take, and whether it took all
faults       what a server's error, or its reason to stop, means
"""
