"""`moorage serve`: the web page, and the HTTP API behind it. Start at `routes`.

`server` listens, and `access` decides who gets in. A route calls `listings` to read, `actions` to
change something, `composer` for what is typed, or `frames` to stream a session, which is made of
`page_items` and `markdown`. `once` answers a request that is sent again.
The page itself is in `assets/`: start at `main.js`.
"""
