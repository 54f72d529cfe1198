"""An X archive's profile, tweets, long notes, likes, direct messages and media."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from ledger.schemas.posts import MediaRecorded, PostKind, PostRecorded
from ledger.sources import keys
from ledger.sources.inputs import Input
from ledger.sources.records import Ignored, Problem, Record
from ledger.sources.sample import Sample
from ledger.sources.text import clean
from ledger.sources.times import Stamp, parse_time, sort_key
from ledger.sources.x.entries import (
    Account,
    DirectConversation,
    Entities,
    Like,
    LongPost,
    Profile,
    ShortLink,
    Tweet,
)
from ledger.sources.x.files import data_name, entries, sibling_entries

SOURCE = "x"

_TWEETS = ("tweets", "tweet", "community_tweet", "deleted_tweets", "deleted_tweet")
_NOTES = ("note_tweet", "deleted_note_tweet")
_DIRECT = ("direct_messages", "direct_messages_group", "direct_message", "direct_message_group")
_RETWEET = re.compile(r"RT @(\w+):")
_LEADING_MENTIONS = re.compile(r"\A(?:@\w+\s+)+")
_NOTE_MATCH_CHARS = 30
_SNOWFLAKE_EPOCH_MS = 1288834974657
_FIRST_SNOWFLAKE = 10**11
"""Smaller ids were counted, and say nothing of their time."""
_MEDIA_KINDS: dict[str, Literal["image", "video"]] = {
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".gif", ".webp"), "image"),
    **dict.fromkeys((".mp4", ".mov", ".m4v"), "video"),
}


def claims(sample: Sample) -> bool:
    return data_name(sample) in (*_TWEETS, *_NOTES, *_DIRECT, "like", "profile")


def read(input: Input) -> Iterator[Record]:
    name = data_name(Sample(input)) or ""
    file = _File(input, deleted=name.startswith("deleted"))
    if name in _TWEETS:
        posts = file.tweets(entries(input, Tweet, file.problems))
    elif name in _NOTES:
        posts = file.long_posts()
    elif name == "profile":
        posts = file.profile()
    else:
        posts = file.direct_messages() if name in _DIRECT else file.likes()
    media: defaultdict[str, list[str]] = defaultdict(list)
    for media_name in input.listing(f"{name}_media"):
        media[media_name.partition("-")[0]].append(f"{name}_media/{media_name}")
    for post in posts:
        yield post
        for found in filter(None, map(input.sibling, media.get(post.source_id, ()))):
            yield _media(found, post)
    yield from file.problems
    if file.notices:
        yield Ignored("notice in a direct conversation", file.notices)


class _File:
    def __init__(self, input: Input, deleted: bool) -> None:
        self.input = input
        self.prefix = "deleted-" if deleted else ""
        self.kind: PostKind = "deleted" if deleted else "tweet"
        self.problems: list[Problem] = []
        self.notices = 0
        self.names: dict[str, str] = {}

    def tweets(self, tweets: Iterable[Tweet]) -> Iterator[PostRecorded]:
        found = sibling_entries(self.input, f"{self.prefix}note-tweet", LongPost)
        notes = {_note_match(note): note for note in found}
        for tweet in tweets:
            entities, text = tweet.entities or Entities(), _tweet_text(tweet)
            retweeted = _RETWEET.match(text)
            kind: PostKind = "retweet" if retweeted and not self.prefix else self.kind
            replied = tweet.in_reply_to_screen_name
            replied = replied and self._name(tweet.in_reply_to_user_id_str, replied)
            names = {
                m.screen_name: self._name(m.id_str, m.screen_name) for m in entities.user_mentions
            }
            post = replace(
                self._post(kind, tweet.id_str or tweet.id, text, tweet.created_at),
                own=not retweeted,
                author=names.get(retweeted[1], retweeted[1]) if retweeted else None,
                reply_to=tweet.in_reply_to_status_id_str,
                reply_to_author=replied,
                mentions=tuple(names.values()),
                hashtags=tuple(hashtag.text for hashtag in entities.hashtags),
            )
            if notes and (note := notes.get(_match(tweet.created_at, text))):
                post = _with_note(post, note)
            if (last := _last_version(tweet.edit_info)) and last != post.source_id:
                post = replace(post, replaced_by=last, revision=post.revision + 1)
            yield post

    def long_posts(self) -> Iterator[PostRecorded]:
        """Each note as its tweet, or under its own id if the tweet is missing."""
        notes = {_note_match(note): note for note in entries(self.input, LongPost, self.problems)}
        tweets = sibling_entries(self.input, f"({self.prefix}tweets?|community-tweet)", Tweet)
        matched = [t for t in tweets if notes.pop(_match(t.created_at, _tweet_text(t)), None)]
        yield from self.tweets(matched)
        for note in notes.values():
            post = self._post(self.kind, note.note_tweet_id, note.core.text, note.created_at)
            yield _with_note(replace(post, own=True), note)

    def profile(self) -> Iterator[PostRecorded]:
        """A later archive's other bio is another post."""
        account = next(sibling_entries(self.input, "account", Account), Account())
        for about in (each.description for each in entries(self.input, Profile, self.problems)):
            said = {
                "Name": account.account_display_name,
                "Bio": about.bio,
                "Location": about.location,
            }
            if text := "\n".join(f"{label}: {_unescaped(t)}" for label, t in said.items() if t):
                yield replace(
                    self._post("profile", None, text, None), own=True, author=account.username
                )

    def likes(self) -> Iterator[PostRecorded]:
        for like in entries(self.input, Like, self.problems):
            text = _unescaped(like.full_text or "")
            text = "" if text.endswith("{learnmore}") else text
            post = self._post("like", like.tweet_id, text, None)
            yield replace(post, time=_snowflake_time(post.source_id), revision=int(bool(text)))

    def direct_messages(self) -> Iterator[PostRecorded]:
        owner = _owner(self.input)
        for conversation in entries(self.input, DirectConversation, self.problems):
            for event in conversation.messages:
                if not (message := event.message_create):
                    self.notices += 1
                    continue
                text = _expanded(_unescaped(message.text or ""), message.urls)
                sender = str(message.sender_id or "")
                yield replace(
                    self._post("dm", message.id, text, message.created_at),
                    revision=int(bool(owner)),
                    own=sender == owner,
                    author=sender or None,
                    conversation=str(conversation.conversation_id) or None,
                )

    def _name(self, account: str | None, name: str) -> str:
        """People rename their accounts, so each keeps the first name met. A closed one is -1."""
        return self.names.setdefault(account, name) if account and account.isdigit() else name

    def _post(self, kind: PostKind, given_id: object, text: str, stamp: Stamp) -> PostRecorded:
        source_id = str(given_id or keys.digest(stamp, text))
        time = None
        try:
            time = parse_time(stamp) if stamp else None
        except ValueError as error:
            self.problems.append(Problem(None, f"a {kind} is kept without a time: {error}"))
        # A tweet that a later archive lists as deleted is the same post, at a higher revision.
        family = kind if kind in ("like", "dm", "profile") else "tweet"
        return PostRecorded(
            key=f"{SOURCE}:{family}:{source_id}",
            revision=3 if kind == "deleted" else 0,
            time=time,
            source=SOURCE,
            source_id=source_id,
            kind=kind,
            text=clean(text),
            path=self.input.name,
        )


def _tweet_text(tweet: Tweet) -> str:
    text = _unescaped(tweet.full_text or tweet.text or "")
    return _expanded(text, tweet.entities.urls if tweet.entities else ())


def _unescaped(text: str) -> str:
    """X escapes only these three; `html.unescape` would also read `&copy` in a link."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _expanded(text: str, links: Iterable[ShortLink]) -> str:
    for link in links:
        short = link.url or link.note_url
        full = link.expanded_url or link.note_expanded or link.expanded
        if short and full:
            text = text.replace(short, full)
    return text


def _match(stamp: Stamp, text: str) -> tuple[float, str]:
    """What a long post's tweet and its note have in common. A thread shares one second."""
    return sort_key(stamp) // 1, _LEADING_MENTIONS.sub("", text)[:_NOTE_MATCH_CHARS]


def _note_match(note: LongPost) -> tuple[float, str]:
    return _match(note.created_at, _expanded(note.core.text, note.core.urls))


def _with_note(post: PostRecorded, note: LongPost) -> PostRecorded:
    core = note.core
    mentions = (*post.mentions, *(m.note_screen_name or m.screen_name for m in core.mentions))
    return replace(
        post,
        revision=post.revision + 1,
        text=clean(_expanded(core.text, core.urls)),
        mentions=tuple(dict.fromkeys(mentions)),
        hashtags=tuple(dict.fromkeys((*post.hashtags, *(tag.text for tag in core.hashtags)))),
    )


def _last_version(edit_info: Any) -> str | None:
    with suppress(LookupError, TypeError, AttributeError):
        control = edit_info.get("initial") or edit_info["edit"]["editControlInitial"]
        return str(control["editTweetIds"][-1])
    return None


def _snowflake_time(tweet_id: str) -> datetime | None:
    with suppress(ValueError):
        if _FIRST_SNOWFLAKE <= int(tweet_id) < 2**63:
            return parse_time((int(tweet_id) >> 22) + _SNOWFLAKE_EPOCH_MS)
    return None


def _owner(input: Input) -> str | None:
    """The owner's account number. Without it, no direct message counts as the owner's."""
    for file in filter(None, map(input.sibling, ("account.js", "manifest.js"))):
        if found := re.search(rb'"accountId"\s*:\s*"?(\d+)', Sample(file).head):
            return found[1].decode()
    return None


def _media(file: Input, post: PostRecorded) -> MediaRecorded:
    return MediaRecorded(
        key=f"{SOURCE}:file:{keys.digest(file.place.name)}",
        revision=post.revision,
        time=post.time,
        source=SOURCE,
        path=file.name,
        post=post.source_id,
        kind=_MEDIA_KINDS.get(file.place.suffix.lower(), "other"),
        text=post.text,
        hashtags=post.hashtags,
    )
