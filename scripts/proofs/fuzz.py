"""Fuzz one parser for a number of seconds."""

import sys

import atheris

with atheris.instrument_imports(include=["moorage_versions", "moorage_runtime", "tomllib"]):
    import tomllib  # noqa: F401

    from support import parsers
    from support.wheels import CHECKOUT

name, seconds = sys.argv[1:]
corpus = CHECKOUT / ".cache/fuzz" / name
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(parsers.SEEDS[name]):
    (corpus / f"seed-{number}").write_bytes(seed)
escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in parsers.WORDS)
(words := corpus.with_name("words")).write_text("".join(f'"{word}"\n' for word in escaped))
options = [f"-max_total_time={seconds}", "-rss_limit_mb=512", "-timeout=5", "-verbosity=0"]
options += ["-print_final_stats=1", f"-dict={words}", f"-artifact_prefix={corpus}-"]
atheris.Setup([name, *options, str(corpus)], parsers.CHECKS[name])
atheris.Fuzz()
