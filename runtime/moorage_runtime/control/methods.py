"""What each method does to a conversation, whichever way its request came."""

import contextlib
import copy
import os

import msgspec

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.control import protocol as p
from moorage_runtime.sessions import pinning
from moorage_runtime.settings import ModelFacts
from moorage_runtime.tools.permissions import rules_of
from moorage_versions.base.messages import Failure


def perform(conversation: Conversation, request: p.Request) -> object:
    # Stopping a job takes a moment, which the turn must not share.
    with contextlib.nullcontext() if isinstance(request, p.Jobs) else conversation.changed:
        if begun := _begin_turn(conversation, request):
            return begun  # Its turn has the key.
        key = request.key if isinstance(request, p.Changing) else None
        for record in conversation.session.saved if key else []:
            if type(record) is r.Receipt and (record.key, record.method) == (key, request.method):
                return msgspec.Raw(record.result.encode())
        result = _act(conversation, request) or p.Nothing()
        if key:
            receipt = r.Receipt(key, request.method, msgspec.json.encode(result).decode())
            with conversation.changed, contextlib.suppress(OSError):  # It is done all the same.
                if not conversation.closed:
                    conversation.recorder.save_once_begun(receipt)
        return result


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
            return p.Begun(conversation.compact(request.key))
        case p.Shell():
            return p.Begun(conversation.run_command(r.storable(request.command), request.key))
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
            return conversation.runner.undo.show(request.turn)
        case p.Undo():
            return conversation.undo(request.turn)
        case p.Redo():
            return conversation.redo()
        case p.Jobs():
            return _jobs(conversation, request)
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
    with contextlib.suppress(Failure):  # The next prompt will say what is wrong.
        setup.reload_settings()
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
    with contextlib.suppress(Failure):
        model = setup.model(retrying=True)
        found.model, found.base_url, found.api = model.name, model.base_url, model.api
        facts = setup.settings.models.get(model.name, ModelFacts())
        found.context_window = facts.window(history.window)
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
    for job in named:
        conversation.keep(r.Note(f"The user stopped job {job.number}: {job.command}"))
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
