"""Conversations in a chat app. A chat is one of the app's own: a user's, a group's or a topic's.

Start at `bridge`, which receives messages and gives each chat a `worker`. `progress` keeps on disk
how far they have got, and `replies` words what is sent. `app` says what a chat app must provide,
and `telegram` with `telegram_updates` and `telegram_format` provides it.
"""
