"""Saved conversations: append-only files that every version shares. Start at `session`.

One session:    `jsonl` reads and appends its lines, and `writer_lock` admits one writer.
Its meaning:    `history`, `replay`, `questions`, `turn_end` and `asides`. None of them does I/O.
All sessions:   `catalog` lists and finds them, with `index` and `search`; `cleanup` tidies up.
Changing one:   `operations` (move, delete, branch), `pinning` and `octo_import`.
Its directory:  `projects`, which hold the agent's memory, and `backups` and `changes` for undo.
"""
