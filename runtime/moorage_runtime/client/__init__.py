"""Use a conversation that runs in a process of its own, perhaps on another version.

Start at `connection`, which talks to such a process, and `spawn`, which starts one. On top of them:

    background_agents  wait for, answer, stop and continue an agent
    single_request     connect for one request and leave, as the web page and chats do
    watch              follow a session without keeping its process alive
    pins               pin or unpin a session, whether or not it has a process
"""
