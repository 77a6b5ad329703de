from ctxlab.measure.words import unusual_words
from ctxlab.providers import batches


def test_plain_words_are_left_out_and_each_text_keeps_its_own_offsets(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARS", 45)
    texts = ["Plain words. Then load_all(a.py) x_1", "", "é parseJson", "HTTP " + "a1" * 200]

    words = unusual_words([*texts, "a.py"])

    assert words.spellings == [b"load_all", b"a.py", b"parseJson", b"HTTP"]
    assert words.word.tolist() == [0, 1, 2, 3, 1]
    assert words.text.tolist() == [0, 0, 2, 3, 4]
    assert words.start.tolist() == [18, 27, 3, 0, 0]
    assert words.text_size.tolist() == [36, 36, 12, 405, 4]


def test_keys_keep_only_the_words_with_a_run_that_starts_so():
    text = "load_all src/load_all.py unload_all a.b.c x.py.z load_a x-py2 end.py"

    assert unusual_words([text], [b"load_al", b"py"]).spellings == [
        b"load_all",
        b"src/load_all.py",
        b"x.py.z",
        b"end.py",
    ]
