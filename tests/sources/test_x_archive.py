import shutil

import pytest

from ledger.schemas.posts import MediaRecorded, PostRecorded
from tests.sources.examples import NOON, direct, tweet, x_file
from tests.sources.reading import Reading, write

LONG = "Tea & biscuits are a long story that needs more room than one tweet has. #tea"
LINK = {"urls": [{"url": "https://t.co/a", "expanded_url": "https://example.org/?a&copy=1"}]}
FILES = {
    "account.js": x_file("account", "account", {"accountId": "7", "email": "a@example.org"}),
    "tweets.js": x_file(
        "tweets",
        "tweet",
        tweet(1, "1 &lt; 2 &amp;amp; https://t.co/a", entities=LINK),
        tweet(2, "RT @ann: Her words"),
        tweet(3, "@bo Tea &amp; biscuits are a long story that… https://t.co/b"),
    ),
    "tweets-part1.js": x_file("tweets", "tweet", tweet(4, "Oops"), tweet(5, "Older")) + ";",
    "tweet-headers.js": x_file("tweet_headers", "tweet", {"tweet_id": "1"}),
    "deleted-tweets.js": x_file("deleted_tweets", "tweet", tweet(4, "Oops")),
    "note-tweet.js": x_file(
        "note_tweet",
        "noteTweet",
        {"createdAt": NOON, "core": {"text": LONG, "hashtags": [{"text": "tea"}]}},
        {"noteTweetId": "99", "createdAt": NOON, "core": {"text": "Its tweet is missing"}},
    ),
    "like.js": x_file("like", "like", {"tweetId": "1712845355925082112", "fullText": "Liked"}),
    "direct-messages.js": x_file(
        "direct_messages",
        "dmConversation",
        direct(
            {"id": "11", "senderId": "7", "text": "Mine", "createdAt": NOON},
            {"id": "12", "senderId": "8", "text": "Theirs", "createdAt": NOON},
        ),
    ),
    "grok-chat-item.js": x_file(
        "grok_chat_item",
        "grokChatItem",
        {"chatId": "1", "createdAt": NOON, "message": "Green", "sender": {"name": "Agent"}},
        {"chatId": "1", "createdAt": NOON, "message": "Which tea?", "sender": {"name": "User"}},
    ),
    "tweets_media/3-cup.jpg": "",
    "README.txt": "About this archive",
}


@pytest.fixture(params=["folder", "zip", "gztar"])
def archive(request, tmp_path):
    for name, text in FILES.items():
        write(tmp_path / "x/data" / name, text)
    if request.param == "folder":
        return Reading(tmp_path / "x")
    return Reading(shutil.make_archive(tmp_path / "archive", request.param, tmp_path / "x"))


def test_every_post_has_its_kind_its_full_text_and_its_owner(archive):
    assert {p.source_id: (p.kind, p.own, p.text) for p in archive.of(PostRecorded)} == {
        "1": ("tweet", True, "1 < 2 &amp; https://example.org/?a&copy=1"),
        "2": ("retweet", False, "RT @ann: Her words"),
        "3": ("tweet", True, LONG),
        "4": ("deleted", True, "Oops"),
        "5": ("tweet", True, "Older"),
        "99": ("tweet", True, "Its tweet is missing"),
        "1712845355925082112": ("like", False, "Liked"),
        "11": ("dm", True, "Mine"),
        "12": ("dm", False, "Theirs"),
    }
    assert all(post.time.year in (2023, 2026) for post in archive.of(PostRecorded))
    assert archive.problems == []


def test_media_keeps_its_place_and_its_tweets_words(archive):
    (media,) = archive.of(MediaRecorded)
    assert media.path.endswith("data/tweets_media/3-cup.jpg")
    assert (media.post, media.kind, media.text, media.hashtags) == ("3", "image", LONG, ("tea",))


def test_grok_chats_are_conversations_and_side_files_are_left(archive):
    assert archive.said == [("user", "Which tea?"), ("assistant", "Green")]
    assert sorted(archive.unknown) == ["3-cup.jpg", "README.txt", "account.js", "tweet-headers.js"]


def test_with_no_account_file_no_message_is_taken_for_the_owners(tmp_path):
    found = Reading(write(tmp_path / "direct-messages.js", FILES["direct-messages.js"]))
    assert [post.own for post in found.of(PostRecorded)] == [False, False]


def test_the_bio_is_read_and_a_renamed_account_keeps_one_name(ledger, tmp_path):
    def to(number, name):
        return tweet(
            number, "Hi", entities={"user_mentions": [{"screen_name": name, "id_str": "8"}]}
        )

    files = {
        "account.js": x_file("account", "account", {"username": "bo"}),
        "profile.js": x_file("profile", "profile", {"description": {"bio": "Tea &amp; bees"}}),
        "tweets.js": x_file("tweets", "tweet", to(1, "ann"), to(2, "ann_before"), to(3, "ann")),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    ledger.ingest(tmp_path)
    assert ledger.sql("SELECT author, text FROM posts WHERE kind = 'profile'") == [
        {"author": "bo", "text": "Bio: Tea & bees"}
    ]
    assert [(p.name, p.items) for p in ledger.project("archive").data.people] == [("@ann", 3)]
