"""The blocks of a message that the user's function has changed or written."""

from functools import cached_property
from itertools import count
from statistics import median

from msgspec.structs import replace

from ctxlab.levers.function.conversation import Conversation, Message, call_id
from ctxlab.levers.function.script import Content, shared_length
from ctxlab.levers.plan import FIRST_PLANNED_ID
from ctxlab.measure.distinctive import Finder
from ctxlab.measure.labels import one_line
from ctxlab.providers.tokenizer import count_tokens
from ctxlab.session.blocks import Block, Form, Layer
from ctxlab.session.text import WrittenText, WrittenTexts

_LAYERS = {
    "system": Layer.SYSTEM_PROMPT,
    "user": Layer.USER,
    "assistant": Layer.ASSISTANT,
    "tool": Layer.TOOL_RESULTS,
}
_SAMPLE_BLOCKS, _SAMPLE_CHARS = 40, range(200, 20_000)
_ENVELOPE = 4  # tokens around a new message


class Rewriter:
    """Sizes new text in the thread's own tokens, and remembers it."""

    def __init__(self, conversation: Conversation, scale: float) -> None:
        """`scale` is the model's tokens for each of the bundled tokenizer's, if the thread does not tell."""
        self._conversation, self._assumed_scale = conversation, scale
        self._ids = count(2 * FIRST_PLANNED_ID, -1)
        self._texts: dict[tuple[int, int], tuple[str, str]] = {}  # before and after, by id and tokens

    def changed(self, original: Message, content: Content, step: int) -> tuple[Block, ...]:
        """The blocks that remain of a message, each as the new content has it."""
        before, text_of = self._conversation.contents[original.number], self._conversation.text_of
        after: dict[int, Block | None] = {}
        rest = "" if content.text == before.text else content.text
        if content.text != before.text:
            lost = []
            for block in original.spoken:
                if len(original.spoken) > 1 and (own := text_of(block)) in rest:
                    rest = rest.replace(own, "", 1).strip("\n")
                else:
                    lost.append(block)
            after = dict.fromkeys(block.id for block in lost)
            if lost and (rest or lost[0].is_result):
                after[lost[0].id], rest = self._rewritten(lost[0], text_of(lost[0]), rest), ""
        old_calls, new_calls = ({call[0]: call for call in each.calls} for each in (before, content))
        for block in original.blocks:
            if block.layer is Layer.TOOL_CALLS:
                old, new = old_calls[call_id(block.id)], new_calls.pop(call_id(block.id), None)
                if new != old:
                    after[block.id] = new and self._rewritten(block, old[2], new[2])
        blocks = tuple(filter(None, (after.get(block.id, block) for block in original.blocks)))
        extra = content._replace(text=rest, calls=tuple(new_calls.values()))
        return (*blocks, self.new(extra, step)) if rest or new_calls else blocks

    def new(self, content: Content, step: int) -> Block:
        """The block of a message that was not in the history. It has yet to get its rank."""
        text = "\n".join(filter(None, [content.text, *(f"{name} {args}" for _, name, args in content.calls)]))
        tokens, name = _ENVELOPE + self._tokens(text), f"From your function: {one_line(text)[:60]}"
        block = Block(next(self._ids), _LAYERS[content.role], tokens, 0, step, Form.SIMULATED, name=name)
        self._texts[block.id, tokens] = "", text
        return block

    def written(self) -> WrittenTexts:
        """Every new text, with what it still holds of the old one."""
        texts = list(dict.fromkeys(new for _, new in self._texts.values()))
        strings: dict[str, list[int]] = {text: [] for text in texts}
        if texts:
            found = Finder(self._conversation.text.strings).find(texts)
            for text, string in zip(found.text.tolist(), found.name.tolist(), strict=True):
                strings[texts[text]].append(string)
        return {
            key: WrittenText(new, tuple(strings[new]), _shared(old, new), _shared(old[::-1], new[::-1]))
            for key, (old, new) in self._texts.items()
        }

    def _rewritten(self, block: Block, old: str, new: str) -> Block:
        whole = self._conversation.planned.blocks[block.id] if block.form is Form.SHRUNK else block
        if not old or len(new) < len(old) / 2:
            tokens = whole.envelope + self._tokens(new)
            tokens = min(tokens, whole.tokens) if old else tokens
        else:  # by the difference, so that a small change makes a small one in the recorded size
            tokens = max(whole.tokens + self._tokens(new) - self._tokens(old), whole.envelope)
        if whole is not block:  # an unexplained fall applies in proportion, as under any lever
            tokens = tokens * block.tokens // max(whole.tokens, 1)
        self._texts[block.id, tokens] = old, new
        if block.form is Form.SIMULATED:
            return replace(block, tokens=tokens)
        return replace(block, tokens=tokens, form=Form.REWRITTEN, name=new)  # another text is another block

    def _tokens(self, text: str) -> int:
        return round(count_tokens(text) * self._scale)

    @cached_property
    def _scale(self) -> float:
        text_of = self._conversation.text_of
        blocks = [
            block
            for block in self._conversation.planned.blocks.values()
            if not (block.in_reply or block.in_prefix or block.injected)
            and len(text_of(block)) in _SAMPLE_CHARS
        ]
        sample = blocks[:: len(blocks) // _SAMPLE_BLOCKS + 1]
        scales = [(block.tokens - block.envelope) / count_tokens(text_of(block)) for block in sample]
        return median(scales) if scales else self._assumed_scale


def _shared(old: str, new: str) -> float:
    """The share of the old text that the new one starts with."""
    return shared_length(old, new) / max(len(old), 1)
