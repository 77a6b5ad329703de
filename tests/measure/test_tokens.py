import random
from base64 import b64decode
from functools import cache
from hashlib import sha256
from unittest.mock import patch

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st
from tiktoken_ext import openai_public

from ctxlab.providers import batches, tokenizer
from ctxlab.providers.token_counts import TokenCounts
from ctxlab.providers.tokenizer import VOCABULARY, count_tokens
from ctxlab.providers.word_cache import WordCache


def test_the_vocabulary_is_the_one_that_tiktoken_pins():
    digest = sha256(VOCABULARY.read_bytes()).hexdigest()

    assert digest == "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"


def test_counts():
    assert [count_tokens(text) for text in ("", "hello world", "1234567", "don't")] == [0, 2, 3, 1]


def test_the_name_of_a_special_token_is_ordinary_text():
    assert count_tokens("<|endoftext|>") == 7


def test_two_million_spaces():
    assert count_tokens(" " * 2_000_000) == 2_000_000 // 128  # the longest token of spaces


_PARTS = [*"aZs 1'\n\r\t./!\0é語٣\u0301\u00a0\x1e", "  ", "'ll", "the", "Supercalifragilistic"]


@settings(deadline=None)
@given(st.lists(st.lists(st.sampled_from([*_PARTS, "\ud83d"])).map("".join), max_size=20))
def test_counting_in_batches_agrees_with_counting_each_text(texts):
    with patch.object(batches, "BATCH_CHARS", 40):
        assert TokenCounts().of(texts) == [count_tokens(text) for text in texts]


@pytest.mark.parametrize("slot_bits", [2, 12])
def test_a_texts_words_add_up_to_its_tokens_however_they_crowd_the_cache(slot_bits):
    rng, cache = random.Random(1), WordCache(tokenizer.count_words, slot_bits)
    for _ in range(100):
        texts = ["".join(rng.choices(_PARTS, k=rng.randint(1, 12))) for _ in range(50)]
        assert cache.count([text.encode() for text in texts]).tolist() == list(map(count_tokens, texts))


def test_a_word_is_encoded_once_unless_it_is_long():
    encoded = []
    cache = WordCache(lambda words: encoded.extend(words) or tokenizer.count_words(words))
    cache.count([b"a cat a cat a incomprehensibilities"])
    cache.count([b"a cat incomprehensibilities"])
    assert sorted(encoded) == [b" a", b" cat", *[b" incomprehensibilities"] * 2, b"a"]


def test_a_batch_may_hold_two_million_spaces():
    assert tokenizer.count_batch(["a", " " * 2_000_000, "", "hello world"]) == [1, 2_000_000 // 128, 0, 2]


def test_only_text_that_the_last_reading_lacked_is_counted():
    counts = TokenCounts()
    counts.of(["an old text"])

    with patch.object(tokenizer, "count_batch", wraps=tokenizer.count_batch) as count_batch:
        assert counts.of(["new", "an old text", "new"]) == [1, 3, 1]
    count_batch.assert_called_once_with(["new"])


def test_a_count_that_was_interrupted_leaves_the_next_one_right(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARS", 5)
    counts, texts = TokenCounts(), ["hello world", "1234567", "don't"]
    with pytest.raises(ZeroDivisionError):
        counts.of(texts, progress=lambda done: 1 / 0)

    assert counts.of(texts) == [2, 3, 1]


@cache
def stock_encoding():
    fields = VOCABULARY.read_bytes().split()
    ranks = dict(zip(map(b64decode, fields[::2]), map(int, fields[1::2]), strict=True))
    with patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.Encoding(**openai_public.o200k_base())


@settings(deadline=None)
@given(st.text("aBs 19'\n\r\t./é語\u0301", max_size=60))
def test_our_spelling_of_the_pre_tokenizer_gives_tiktokens_own_tokens(text):
    assert tokenizer.encoding().encode_ordinary(text) == stock_encoding().encode_ordinary(text)
