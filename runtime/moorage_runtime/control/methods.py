"""What each method does to a conversation, whichever way its request came."""

import contextlib
import copy
import os

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.control import protocol as p
from moorage_runtime.sessions import pinning
from moorage_runtime.settings import ModelFacts
from moorage_runtime.tools.permissions import rules_of
from moorage_versions.base.messages import Failure


def perform(conversation: Conversation, request: p.Request) -> object:
    if isinstance(request, p.Jobs):  # Stopping one takes a moment, which the turn must not share.
        return _jobs(conversation, request)
    with conversation.changed:
        if begun := _begin_turn(conversation, request):
            return begun
        return _act(conversation, request) or p.Nothing()


def _begin_turn(conversation: Conversation, request: p.Request) -> p.Begun | None:
    match request:
        case p.Prompt():
            seq = conversation.prompt(
                request.text,
                background=request.background,
                replace=request.replace,
                key=request.key,
                mentions=request.mentions,
            )
            return p.Begun(seq)
        case p.Steer(text=text, background=background, key=key):
            return p.Begun(*conversation.steer(text, background=background, key=key))
        case p.Retry():
            return p.Begun(conversation.retry(background=request.background, key=request.key))
        case p.Resend():
            return p.Begun(conversation.resend(request.aside, key=request.key))
        case p.Compact():
            return p.Begun(conversation.compact())
        case p.Shell():
            return p.Begun(conversation.run_command(r.storable(request.command)))
    return None


def _act(conversation: Conversation, request: p.Request) -> object:
    match request:
        case p.GetStatus():
            return status(conversation)
        case p.Model():
            conversation.choose_model(request.name, request.base_url, request.api)
            return status(conversation)
        case p.Pin():
            return conversation.version.pin(request.version)
        case p.Withdraw():
            return p.Withdrawn(conversation.runner.steering.withdraw(request.queued))
        case p.Permissions():
            return _permissions(conversation, request)
        case p.Diff():
            return conversation.runner.undo.show()
        case p.Undo():
            return conversation.undo()
        case p.Answer():
            conversation.asker.answer(request.question, request.text)
        case p.Cancel():
            conversation.cancel()
        case p.Refresh():
            conversation.refresh()
        case p.Rename():
            conversation.rename(request.title)
        case p.Background():
            conversation.send_to_background()
        case p.Unpin():
            conversation.version.unpin()
    return None


def status(conversation: Conversation) -> p.Status:
    session, history, setup = conversation.session, conversation.session.history, conversation.setup
    found = p.Status(
        session.id,
        __version__,
        os.getpid(),
        setup.directory,
        session.seq,
        history.title,
        pin=history.pin.version,
        socket=session.lock.socket if session.lock else None,
        busy=conversation.runner.busy,
        background=history.background is not None,
        permissions=conversation.approvals.mode,
        totals=copy.copy(history.totals),
        build=pinning.running_build(),
        context_tokens=history.context_tokens,
        jobs=len(setup.jobs.running),
        mcp=setup.servers.states(),
    )
    with contextlib.suppress(Failure):  # The next prompt will say what is wrong.
        model = setup.model(retrying=True)
        found.model, found.base_url, found.api = model.name, model.base_url, model.api
        found.context_window = setup.settings.models.get(model.name, ModelFacts()).context_window
    return found


def _permissions(conversation: Conversation, request: p.Permissions) -> p.Rules:
    approvals = conversation.approvals
    conversation.setup.reload_settings()
    if request.save:
        approvals.save(r.storable(request.save))
    if request.remove:
        approvals.remove(request.remove.strip())
    if request.mode and request.only is not None:
        approvals.narrow(request.mode, request.only)
    elif request.mode:
        approvals.set_mode(request.mode)
    now, configured = approvals.current(), conversation.setup.settings.permissions
    own = [*approvals.from_flags, *rules_of(now.granted)]
    return p.Rules(now.mode, configured.allow, approvals.saved, own, configured.deny)


def _jobs(conversation: Conversation, request: p.Jobs) -> p.JobList:
    jobs, hide = conversation.setup.jobs, conversation.recorder.text_without_keys
    for number in request.stop, request.log:
        if number is not None and number not in jobs.all:
            raise Failure(f"there is no job {number}", "see them:  /jobs")
    named = [x for x in jobs.running if request.stop_all or x.number == request.stop]
    jobs.stop(*named)
    for job in named if not request.stop_all else []:
        conversation.tell_the_model(r.Note(f"The user stopped job {job.number}: {job.command}"))
    return p.JobList(
        [
            p.Job(
                x.number,
                hide(x.command),
                x.state,
                x.seconds,
                hide(x.log.text() if request.log else x.log.tail()),
            )
            for x in list(jobs.all.values())
            if request.log in (None, x.number)
        ]
    )
