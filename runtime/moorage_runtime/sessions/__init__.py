"""The session store: append-only files that every version shares."""
