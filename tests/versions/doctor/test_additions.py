"""Doctor names what has been installed into a build."""

from support import advice, system, wheels


def test_a_package_and_a_start_up_file_are_named_and_a_cache_is_not(machine, toy):
    toy.install("1.0")
    (toy.file("toy") / "downloaded.bin").touch()
    machine.moorage("doctor")

    plugin = wheels.write(toy.wheels, "toy-plugin", "0.3", {"toy_plugin.py": ""})
    machine.run(system.UV, "pip", "install", "--python", machine.active("toy"), plugin)
    toy.file("toy").with_name("mine.pth").touch()
    said = machine.moorage("doctor", status=1).stdout
    assert "added since it was built: toy-plugin 0.3, mine.pth\n" in said
    assert "moorage update toy --with toy-plugin\n" in said
    assert "without toy-plugin 0.3" in advice.follow(machine, said, "doctor --fix").stderr
