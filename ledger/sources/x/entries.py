"""The entries of an X archive, as far as they are read."""

from typing import Any

from msgspec import Struct, field

from ledger.sources.times import Stamp

Id = str | int


class Hashtag(Struct):
    text: str = ""


class UserMention(Struct):
    screen_name: str = ""
    note_screen_name: str = field(default="", name="screenName")
    id_str: str | None = None


class ShortLink(Struct):
    """Tweets, notes and direct messages each spell a short link and its target their own way."""

    url: str | None = None
    note_url: str | None = field(default=None, name="shortUrl")
    expanded_url: str | None = None
    note_expanded: str | None = field(default=None, name="expandedUrl")
    expanded: str | None = None


class Entities(Struct):
    hashtags: list[Hashtag] = []
    user_mentions: list[UserMention] = []
    urls: list[ShortLink] = []


class Tweet(Struct):
    id_str: str | None = None
    id: Id | None = None
    full_text: str | None = None
    text: str | None = None
    created_at: Stamp = None
    entities: Entities | None = None
    in_reply_to_status_id_str: str | None = None
    in_reply_to_screen_name: str | None = None
    in_reply_to_user_id_str: str | None = None
    edit_info: Any = None


class NoteCore(Struct):
    text: str = ""
    hashtags: list[Hashtag] = []
    mentions: list[UserMention] = []
    urls: list[ShortLink] = []


class LongPost(Struct, rename="camel"):
    """The full text of a long post. Its id is not the tweet's."""

    note_tweet_id: Id | None = None
    created_at: Stamp = None
    core: NoteCore = field(default_factory=NoteCore)


class Like(Struct, rename="camel"):
    tweet_id: Id
    full_text: str | None = None


class Description(Struct):
    bio: str = ""
    location: str = ""


class Profile(Struct):
    description: Description = field(default_factory=Description)


class Account(Struct, rename="camel"):
    username: str | None = None
    account_display_name: str = ""


class DirectMessage(Struct, rename="camel"):
    id: Id | None = None
    sender_id: Id | None = None
    text: str | None = None
    created_at: Stamp = None
    urls: list[ShortLink] = []


class DirectEvent(Struct, rename="camel"):
    message_create: DirectMessage | None = None


class DirectConversation(Struct, rename="camel"):
    conversation_id: Id = ""
    messages: list[DirectEvent] = []
