"""`moorage serve`: the web page, and the HTTP API behind it."""
