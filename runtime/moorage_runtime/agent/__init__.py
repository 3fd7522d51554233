"""A live conversation and its turns. Start at `turn`, the loop, and then read `conversation`.

`conversation` takes the requests of clients, and joins these parts:

    setup       the model, prefix, project, jobs and MCP servers that a turn gets
    approvals   the permissions, as the user changes and saves them
    version     the conversation's pin, and what the user is told about versions
    turn_start  the records with which a turn begins
    runner      runs a turn on the main thread, and ends it whatever happens
    calls       takes one tool call from its arguments to its result
    asker       puts a turn's question to the user, and waits for the answer
    steering    holds the messages that come during a turn
    undo        shows, puts back and makes again what a turn changed
    job_records keeps the jobs' starts, ends and logs in the session
    recorder    writes each record to the session, and hands it to `broadcast`

`prompt` is the system prompt, `user_message` adds notes and files to the user's words, and
`compaction` makes room in a full context.
"""
