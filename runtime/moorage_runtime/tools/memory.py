"""Add to the project's memory."""

from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.sessions.projects import append_lines
from moorage_runtime.tools.action import Action, Arguments, ToolError, Workspace
from moorage_runtime.tools.diff import diff
from moorage_versions.base.messages import Failure


class Remember(Arguments):
    """Add a lasting fact or rule to this project's memory, which its later sessions start with."""

    note: str

    def plan(self, workspace: Workspace) -> Action:
        if (project := workspace.project) is None:
            raise ToolError(
                "This session belongs to no project or is not saved, so it has no memory."
            )
        if not self.note.strip() or "\0" in self.note:
            raise ToolError("The note is empty, or is not text.")
        item = "- " + "\n  ".join(self.note.strip().removeprefix("- ").splitlines())

        def run(_: Interrupts) -> str:
            try:
                project.change_memory(lambda memory: append_lines(memory, item))
            except Failure as failure:
                raise ToolError(failure.what) from None
            return f"Added to {project.memory_file}."

        # It needs permission, since every later session of the project will obey it.
        return Action(project.name, run, diff=diff("memory.md", b"", item.encode()))
