"""Anthropic Messages: content blocks and usage."""

from ctxlab.readers.shapes.pieces import (
    flatten,
    image_piece,
    is_image,
    message_pieces,
    summary_piece,
    thinking_piece,
    tool_call_piece,
    tool_result_piece,
)
from ctxlab.readers.shapes.usage import itemised, price_variant, web_searches
from ctxlab.readers.values import Json, as_text, count, is_null, mapping, objects, string
from ctxlab.session.blocks import Layer
from ctxlab.session.model import ThreadKind, Usage
from ctxlab.session.transcript import Author, Piece, ThreadLog

_MESSAGES = ("message", "fallback_message")
# A request that is declined before any output is free, but for these categories.
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


def content_pieces(role: str, content: object) -> list[Piece]:
    """A message's content. OpenAI's text and image parts are close enough to be read here too."""
    if not isinstance(content, list):
        return message_pieces(role, as_text(content))
    pieces = []
    for block in content:
        pieces += _block_pieces(role, block)
    return pieces


def _block_pieces(role: str, block: object) -> list[Piece]:
    if not isinstance(block, dict):
        return message_pieces(role, as_text(block))
    kind = string(block.get("type"))
    if kind in ("thinking", "redacted_thinking"):
        return [thinking_piece(block.get("thinking"), block.get("signature") or block.get("data"))]
    if kind.endswith("tool_use"):
        return [tool_call_piece(block.get("name"), block.get("input"), block.get("id"))]
    if kind.endswith("tool_result"):
        content = block.get("content")
        result = tool_result_piece(content, block.get("tool_use_id"), failed=block.get("is_error"))
        return [result, *_loaded_tools(content)]
    if kind == "fallback":
        return []  # it only marks where another model took over
    if kind == "compaction":
        # Null content means that the compaction failed, and the API ignores the block.
        return [summary_piece(block["content"])] if block.get("content") else []
    if kind in ("document", "search_result", "file", "input_file"):
        return [_document_piece(block)]
    if is_image(block):
        return [image_piece(block)]
    return message_pieces(role, as_text(block.get("text", block.get("refusal", block))))


def _loaded_tools(content: object) -> list[Piece]:
    """A tool search answers with references, which the server expands into definitions."""
    references = (part for part in objects(content) if part.get("type") == "tool_reference")
    if not (names := ", ".join(string(part.get("tool_name")) for part in references)):
        return []
    return [Piece(Layer.TOOL_DEFINITIONS, Author.HARNESS, names, f"Loaded by search: {names}", unlogged=True)]


def _document_piece(block: Json) -> Piece:
    source = mapping(block.get("source"))
    body = (
        source.get("data") if source.get("type") == "text" else source.get("content") or block.get("content")
    )
    text, images = flatten(body)
    label = string(block.get("title") or block.get("filename"))
    return Piece(
        Layer.DOCUMENTS, Author.OTHER, text, label or ("" if text else "Attached file"), images=images
    )


def usage(value: object) -> Usage | None:
    """The call that carried the conversation: the last message iteration, where there are several."""
    fields = mapping(value)
    iterations = objects(fields.get("iterations"))
    counters = _counters((len(iterations) > 1 and _last_message(iterations)) or fields)
    return itemised(counters, web_searches=web_searches(fields))


def as_billed(message: Json) -> Json:
    """A response under the model that answered it, with the refusal's category on each declined attempt."""
    fields = mapping(message.get("usage"))
    iterations = objects(fields.get("iterations"))
    answer = _last_message(iterations)
    if answer is None or answer.get("type") != "fallback_message":
        return message
    categories = {
        string(mapping(block.get("from")).get("model")): mapping(block.get("trigger")).get("category")
        for block in objects(message.get("content"))
        if block.get("type") == "fallback"
    }
    noted = [{**part, "category": categories.get(string(part.get("model")))} for part in iterations]
    model = answer.get("model") or message.get("model")
    return {**message, "model": model, "usage": {**fields, "iterations": noted}}


def is_free_refusal(message: Json) -> bool:
    """Whether the whole request was declined at no charge. Its usage counts the prompt all the same."""
    if message.get("stop_reason") != "refusal":
        return False
    fields, category = mapping(message.get("usage")), mapping(message.get("stop_details")).get("category")
    return len(objects(fields.get("iterations"))) < 2 and _is_free(fields, category)


def _is_free(declined: Json, category: object) -> bool:
    return not count(declined.get("output_tokens")) and category not in _BILLED_REFUSALS


def log_side_iterations(thread: ThreadLog, value: object, model: str, time: float | None) -> ThreadLog | None:
    """Bill the iterations that `usage` leaves out, as threads. Return the summariser's, if one ran."""
    iterations = objects(mapping(value).get("iterations"))
    summariser, carrier = None, _last_message(iterations)
    fell_back = carrier is not None and carrier.get("type") == "fallback_message"
    for part in iterations:
        declined = fell_back and part.get("type") in _MESSAGES
        if part is carrier or (counters := _counters(part)) is None:
            continue
        if declined and _is_free(part, part.get("category")):
            continue
        compacts = part.get("type") == "compaction"
        name = (
            "Server-side compaction" if compacts else "Declined attempt" if declined else "Server-side step"
        )
        kind = ThreadKind.SUMMARISER if compacts else ThreadKind.HELPER
        side = thread.transcript.thread(kind, thread, name)
        call = side.call(string(part.get("model")) or model, counters, [], time)
        call.price_variant = price_variant({"usage": mapping(value) | part})
        summariser = side if compacts else summariser
    return summariser


def _last_message(iterations: list[Json]) -> Json | None:
    for part in reversed(iterations):
        if part.get("type") in _MESSAGES:
            return part
    return None


def _counters(fields: Json) -> Usage | None:
    read = count(fields.get("cache_read_input_tokens"))
    lifetimes = mapping(fields.get("cache_creation"))
    write_1h = count(lifetimes.get("ephemeral_1h_input_tokens"))
    write = count(
        fields.get(
            "cache_creation_input_tokens", write_1h + count(lifetimes.get("ephemeral_5m_input_tokens"))
        )
    )
    prompt = count(fields.get("input_tokens")) + read + write
    if not prompt or is_null(fields, "input_tokens"):
        return None
    counts = Usage(prompt, count(fields.get("output_tokens")), read, write, min(write_1h, write))
    thinking = mapping(fields.get("output_tokens_details")).get("thinking_tokens")
    return itemised(counts, thinking, fields.get("cost"))
