"""Create a repository, keep its metadata fresh, and replace its keys."""

import datetime
import hashlib
from pathlib import Path

import msgspec
from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import Root, Signed, Snapshot, Targets, Timestamp

from moorage_versions.base.files import replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice
from moorage_versions.publish.folder import (
    CHOICES,
    ROOT_DAYS,
    TARGETS_DAYS,
    TIMESTAMP_DAYS,
    Choices,
    Folder,
    default_keys,
    first_root_in,
    in_days,
    signed,
)
from moorage_versions.publish.keys import ROLES, Keys, require_cryptography
from moorage_versions.publish.place import Place
from moorage_versions.releases import documents

WARNING_DAYS = 60


def init(
    home: Home, place: Place, keys_folder: Path | None, choices: Choices, *, is_flat: bool
) -> tuple[str, Path]:
    """Returns the fingerprint, and where the keys are."""
    require_cryptography()
    is_flat = is_flat or not place.has_folders
    signers = {name: CryptoSigner.generate_ed25519() for name in ROLES}
    root = Root(expires=in_days(ROOT_DAYS), consistent_snapshot=True)
    for name, roles in ROLES.items():
        for role in roles:
            root.add_key(signers[name].public_key, role)
    root.unrecognized_fields |= {documents.FLAT: True} if is_flat else {}
    first_root = signed(root, [signers["root"]])
    fingerprint = hashlib.sha256(first_root).hexdigest()
    keys = Keys(keys_folder or default_keys(home, fingerprint), place.path)
    place.create()
    if first_root_in(place):
        raise Failure(f"{place} is a release repository already", "name another folder")
    for name, signer in signers.items():
        keys.save(name, signer)

    timestamp = Timestamp(expires=in_days(TIMESTAMP_DAYS))
    timestamp.unrecognized_fields["x-seconds"] = TIMESTAMP_DAYS * 86400
    targets = Targets(expires=in_days(TARGETS_DAYS))
    choices = msgspec.structs.replace(choices, url=choices.url or place.url or "")
    targets.unrecognized_fields[CHOICES] = msgspec.to_builtins(choices)
    files = {
        "1.targets.json": signed(targets, [signers["targets"]]),
        "1.snapshot.json": signed(Snapshot(expires=in_days(TARGETS_DAYS)), [signers["online"]]),
        "timestamp.json": signed(timestamp, [signers["online"]]),
        "1.root.json": first_root,  # last, so that a run that was killed can be repeated
    }
    for name, content in files.items():
        place.replace(name if is_flat else f"metadata/{name}", content)
    return fingerprint, keys.folder


def refresh(folder: Folder, days: float | None) -> datetime.datetime:
    """Needs only the online key. With the targets key at hand, that role is renewed when due."""
    online = [folder.signer("online")]
    if _is_due(folder.targets) and (targets := folder.find_signer("targets")):
        folder.sign_all([targets], online)
    folder.sign_timestamp(online, days)
    for role, remedy in [
        (folder.targets, f"with the targets key at hand:  {folder.command('refresh')}"),
        (folder.root, f"with the root key at hand:  {folder.command('rotate', '--key', 'root')}"),
    ]:
        if _is_due(role):
            notice(f"warning: {role.type} expires on {role.expires:%Y-%m-%d}\n  renew it, {remedy}")
    return min(folder.timestamp.expires, folder.targets.expires, folder.root.expires)


def rotate(folder: Folder, names: list[str]) -> None:
    """Replace keys, which may be lost or stolen.

    It needs the root key. A new targets key also needs an online key, the present or a new one.
    """
    folder.signer("root")
    if "targets" in names and "online" not in names:
        folder.signer("online", replacing=names)
    old = {name: folder.find_signer(name) for name in ROLES}
    new = {name: CryptoSigner.generate_ed25519() for name in names}
    for name in names:
        folder.keys.save(name, new[name])
        keyid = folder.key(name).keyid
        for role in ROLES[name]:
            folder.root.revoke_key(keyid, role)
            folder.root.add_key(new[name].public_key, role)
    folder.root.version += 1
    folder.root.expires = in_days(ROOT_DAYS)
    both = {name: [key for key in (old[name], new.get(name)) if key] for name in ROLES}
    replace_file(folder.next_root, signed(folder.root, both["root"]), 0o600)
    # Signed by the old and the new keys first, the rest is valid under either root.
    if both["targets"] and both["online"]:
        folder.sign_all(both["targets"], both["online"])
    elif both["online"]:
        folder.sign_snapshot(both["online"])
    folder.finish_rotation()


def _is_due(role: Signed) -> bool:
    return role.is_expired(in_days(WARNING_DAYS))
