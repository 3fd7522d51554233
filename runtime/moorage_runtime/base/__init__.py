"""What models, tools and sessions all need in a turn.

`interrupts` cancels the turn safely, and `secrets` keeps keys out of what is saved.
"""
