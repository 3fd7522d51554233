"""Show events on a terminal, and take the user's input. Start at `interactive`.

It learns what happens from `state`, has `render` and `markdown` turn that into text, and draws on
`screen`, above `status_line`. What is typed goes to `outbox`, unless `question_gate` has let a
question take it. `picker` chooses a session. `earlier_input` is what Up finds.
`agent_news` and `left_jobs` follow other conversations. `tables` and `print_events` print for other
commands.
"""
