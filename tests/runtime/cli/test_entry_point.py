from moorage_runtime import __version__


def test_version_is_printed_alone(machine):
    assert machine.moorage("--version").stdout == f"moorage {__version__}\n"
