import json
from datetime import timedelta

from ledger.schemas.posts import MediaRecorded
from tests.pipeline.study.archives import START, begin, post, read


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


def test_themes_have_no_links_and_no_small_words_of_their_own_language(ledger):
    texts = ["Das ist der Honig und https:/… www.bee.example", "The war on the river", "यह किताब है"]
    posts = [
        post(10 * age + n, text, time=START + timedelta(days=60 * age))
        for age, text in enumerate(texts)
        for n in range(6)
    ]
    ledger.log.append(posts)
    themes = [period.themes for period in ledger.project("archive").data.activity]
    assert themes == [["honig"], ["river", "war"], ["किताब"]]


def test_the_owner_is_not_among_their_people(ledger):
    ledger.log.append(
        [
            post(0, "Bio: bees", "profile", author="Bo", time=None),
            post(1, "A thread", mentions=("bo", "ida")),
            post(2, "goes on", reply_to="1", reply_to_author="bo_before"),
        ]
    )
    assert [each.name for each in ledger.project("archive").data.people] == ["@ida"]


def test_a_long_archive_is_first_sampled_from_end_to_end_and_then_read_in_order(ledger):
    ledger.log.append([post(0, "Bio: bees", "profile", time=None)])
    ledger.log.append([post(n, "Liked " * 50, "like") for n in range(400)])
    begin(ledger, [f"Day {n}" for n in range(400)], batch_items=25)
    first = ledger.study_next().items
    assert ledger.study_next().items == first
    assert [item.kind for item in first] == ["profile", *["tweet"] * 24]
    assert (first[1].time[:4], first[-1].time[:7]) == ("2025", "2024-01")
    for _ in range(3):
        read(ledger)
    days = [item.time for item in ledger.study_next().items]
    assert days == sorted(days) and days[-1] < "2024-02"


def test_an_empty_brief_points_to_what_the_ledger_holds(ledger):
    begin(ledger)
    assert "holds posts (`ledger project archive`)." in str(ledger.brief())
