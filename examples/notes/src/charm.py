"""Keeps notes on a disk, signed with a key that all units share."""

import hmac
import pathlib
import secrets

import ops

PEERS = "replicas"
# KEY is both the secret's label and the field of the peers' databag that holds its ID.
KEY = "signing-key"


def new_key() -> dict[str, str]:
    return {"key": secrets.token_hex(32)}


class NotesCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework) -> None:
        super().__init__(framework)
        framework.observe(self.on.install, self._create_notebook)
        framework.observe(self.on.leader_elected, self._share_key)
        framework.observe(self.on[PEERS].relation_created, self._share_key)
        framework.observe(self.on.secret_remove, self._drop_old_key)
        framework.observe(self.on["add"].action, self._add)
        framework.observe(self.on["replace-key"].action, self._replace_key)
        framework.observe(self.on.collect_unit_status, self._report)

    def _key(self) -> ops.Secret | None:
        peers = self.model.get_relation(PEERS)
        if peers is None or KEY not in peers.data[self.app]:
            return None
        return self.model.get_secret(id=peers.data[self.app][KEY])

    def _notebook(self) -> pathlib.Path:
        return self.model.storages["data"][0].location / "notes.txt"

    def _create_notebook(self, event: ops.InstallEvent) -> None:
        # No note can be signed without the key. Ops offers a deferred event again before each later hook.
        if self._key() is None:
            event.defer()
            return
        self._notebook().touch()

    def _share_key(self, _: ops.EventBase) -> None:
        peers = self.model.get_relation(PEERS)
        if self.unit.is_leader() and peers is not None and KEY not in peers.data[self.app]:
            secret = self.app.add_secret(new_key(), label=KEY)
            peers.data[self.app][KEY] = str(secret.id)

    def _drop_old_key(self, event: ops.SecretRemoveEvent) -> None:
        event.remove_revision()

    def _add(self, event: ops.ActionEvent) -> None:
        secret = self._key()
        if secret is None:
            event.fail("the leader has not shared the signing key")
            return
        text: str = event.params["text"]
        if "\n" in text:
            event.fail("a note must fit on one line")
            return
        key = secret.get_content(refresh=True)["key"]
        signature = hmac.new(key.encode(), text.encode(), "sha256").hexdigest()
        with self._notebook().open("a", encoding="utf-8") as notebook:
            print(signature, text, file=notebook)
        event.log(f"wrote to {self._notebook()}")
        event.set_results({"signature": signature})

    def _replace_key(self, event: ops.ActionEvent) -> None:
        secret = self._key()
        if secret is None or not self.unit.is_leader():
            event.fail("only the leader can replace the key, once it has shared one")
            return
        secret.set_content(new_key())

    def _report(self, event: ops.CollectStatusEvent) -> None:
        if not self.model.storages["data"]:
            event.add_status(ops.WaitingStatus("waiting for storage"))
        elif not self._notebook().exists():
            event.add_status(ops.WaitingStatus("waiting for the signing key"))
        else:
            count = self._notebook().read_bytes().count(b"\n")
            event.add_status(ops.ActiveStatus(f"notes: {count}"))


if __name__ == "__main__":
    ops.main(NotesCharm)
