import json
from datetime import timedelta

from ledger.schemas.posts import MediaRecorded
from tests.pipeline.study.archives import START, post


def test_an_archive_is_counted_without_its_direct_messages(ledger, cli, tmp_path, snapshot):
    june = START + timedelta(days=160)
    ledger.log.append(
        [
            *(post(n, "The honey flows", hashtags=("Bees", "bees")) for n in range(6)),
            *(post(n, "The regatta nears", time=june, mentions=("Ida",)) for n in range(10, 16)),
            post(20, "Hive pic", hashtags=("BEES",), reply_to_author="ida", mentions=("ida",)),
            post(21, "Nice", "like", hashtags=("rowing",)),
            post(22, "Private", "dm", hashtags=("bees",), mentions=("lover",)),
            MediaRecorded("x", "/a/hive.jpg", "20", "image", time=START),
            MediaRecorded("x", "/a/private.jpg", "22", "image", time=START),
        ]
    )
    assert cli("project", "archive").out == snapshot
    chosen = json.loads(cli("project", "archive", "#bEEs,unused", "--json").out)["hashtags"]
    assert [(t["tag"], t["posts"], t["images"]) for t in chosen] == [
        ("bees", 7, 1),
        ("unused", 0, 0),
    ]
    assert ledger.project("archive", since="2024-06-01").data.inventory[0].items == 6
    ledger.export_study(tmp_path / "out")
    manifest = json.loads((tmp_path / "out/artifacts/media_manifest.json").read_text())
    assert [file["path"] for file in manifest] == ["/a/hive.jpg"]
