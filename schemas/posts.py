"""What was posted, liked and sent on a social network."""

from typing import Literal

from ledger.schemas.base import Event, Text

PostKind = Literal["tweet", "retweet", "like", "dm", "deleted", "profile"]


class PostRecorded(Event, frozen=True, tag="post.recorded"):
    """A post, whose id at its source is `source_id`. `own`: the words are the owner's.

    `author` is a screen name, or an account number in direct messages. A like has no time of its
    own, so it carries that of the post. `replaced_by` is the id of an edited post's last version.
    A `profile` is what the owner says of themselves, and has no time.
    """

    source: Text
    source_id: Text
    kind: PostKind
    text: str
    own: bool = False
    author: str | None = None
    conversation: str | None = None
    reply_to: str | None = None
    reply_to_author: str | None = None
    replaced_by: str | None = None
    mentions: tuple[str, ...] = ()
    hashtags: tuple[str, ...] = ()
    path: str | None = None


class MediaRecorded(Event, frozen=True, tag="media.recorded"):
    """A file that stays at `path`, with the words of the post whose source id is `post`."""

    source: Text
    path: Text
    post: Text
    kind: Literal["image", "video", "other"]
    text: str = ""
    hashtags: tuple[str, ...] = ()
