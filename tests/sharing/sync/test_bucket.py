"""Against a real S3 server."""

import pytest

from ledger.sharing.storage import RemoteError, open_storage
from tests.sharing.sync.machines import layout_of, lines, say
from tests.sharing.sync.seaweed import SECRET


def stored(ledger, bucket, folder):
    storage = open_storage(ledger.home, bucket)
    return {name: storage.read(name) for name in storage.list(folder)}


def decrypted(ledger, bucket, layout):
    files = stored(ledger, bucket, "sealed").items()
    return b"".join(layout.unpack(layout.named(name), data).lines for name, data in files)


def test_machines_converge_through_a_bucket_and_an_erasure_reaches_it(machines, bucket, remote):
    a, b, c = machines
    [id] = say(a, "canary")
    say(b, "other")
    for each in a, b, a:
        each.sync(bucket)
    assert lines(a) == lines(b) and len(lines(a)) == 2
    assert b"canary" in decrypted(a, bucket, layout_of(remote))
    b.erase(id)
    assert b.sync(bucket).scrubbed == 1
    assert b"canary" not in decrypted(a, bucket, layout_of(remote))
    for each in a, c:
        assert not each.sync(bucket + "/").refused
        assert lines(each) == lines(b) and each.verify().whole
    idle = a.sync(bucket)
    assert not (idle.pulled or idle.pushed or idle.scrubbed or idle.waiting)


def test_parquet_goes_to_a_bucket_incrementally(ledger, bucket):
    [id] = say(ledger, "one")
    assert ledger.export_parquet(bucket).written
    before = stored(ledger, bucket, "observations")
    assert ledger.export_parquet(bucket).written == 0
    ledger.revert(id)
    assert ledger.export_parquet(bucket).removed == 1
    assert before.keys().isdisjoint(stored(ledger, bucket, "observations"))


def test_wrong_keys_and_a_missing_bucket_are_named(ledger, bucket, monkeypatch):
    say(ledger, "one")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(RemoteError, match="SignatureDoesNotMatch"):
        ledger.sync(bucket)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    with pytest.raises(RemoteError, match="NoSuchBucket"):
        ledger.sync("s3://no-such-bucket")
