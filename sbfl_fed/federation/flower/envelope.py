"""Payloads inside Flower messages, and messages as the objects that Flower moves."""

from collections.abc import Callable
from typing import TypeVar

from flwr.app import ConfigRecord, Message, RecordDict
from flwr.proto.message_pb2 import ObjectTree
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_head_values_from_object_content,
    get_object_tree,
    iterate_object_tree,
)
from flwr.supercore.inflatable.inflatable_utils import inflate_object_from_contents

from sbfl_fed.federation.protocol import Payload

P = TypeVar("P", bound=Payload)

LAYERS = ["ConfigRecord", "RecordDict", "Message"]


class MalformedMessageError(ValueError):
    pass


def wrap(payload: Payload) -> RecordDict:
    """Flower makes a request for each object, so a payload travels as one JSON text."""
    return RecordDict({"fedrak": ConfigRecord({"json": payload.model_dump_json()})})


def unwrap(message: Message, kind: type[P]) -> P:
    record = message.content.config_records.get("fedrak") if message.has_content() else None
    text = record.get("json") if record else None
    if not isinstance(text, str):
        raise MalformedMessageError("the message holds no payload")
    return kind.model_validate_json(text)


def deflate(message: Message) -> tuple[ObjectTree, dict[str, bytes]]:
    """Gives `message` its id, and returns its objects."""
    message.metadata.__dict__["_message_id"] = message.object_id
    return get_object_tree(message), {key: part.deflate() for key, part in get_all_nested_objects(message).items()}


def inflate(tree: ObjectTree, fetch: Callable[[str], bytes]) -> Message:
    """Only what `wrap` makes is opened: Flower's other objects can describe arrays of any size in a few bytes."""
    ids = [node.object_id for node in iterate_object_tree(tree)]
    if len(ids) != len(LAYERS):
        raise MalformedMessageError("the message has the wrong number of parts")
    contents = {key: fetch(key) for key in ids}
    try:
        if [get_object_head_values_from_object_content(part)[0] for part in contents.values()] != LAYERS:
            raise TypeError("unexpected parts")
        message = inflate_object_from_contents(tree.object_id, contents)
    except Exception as error:  # Flower and protobuf raise many kinds on bytes that they did not write
        raise MalformedMessageError("the message cannot be read") from error
    assert isinstance(message, Message)
    message.metadata.__dict__["_message_id"] = tree.object_id
    return message
