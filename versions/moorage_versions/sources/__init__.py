"""From what the user named to an exact list of wheels. Start at `resolve`.

`spec` reads the name, `uv` or `signed` finds the wheels, and `pylock` holds the list.
`app_indexes` says which indexes an app asks, and `same_places` keeps each package with its own.
`local_wheel` makes a wheel of a project, and `unbuilt` resolves where no build code may run.
"""
