import json
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from tests.logs import HOSTILE, write_log
from tests.readers.claude_log import exchange
from tests.readers.test_gaps_and_totals import model_total, state_cost
from tests.storage.helpers import SAMPLES

# Six calls write 15,000 tokens at $3.75, read 45,000 at $0.30 and put out 300 at $15 for each million.
COST, PEAK, HIT_RATE = 0.07425, 15_000, 0.75


@pytest.fixture
def check(ctxlab):
    return lambda *args: ctxlab("check", *args, "--jobs", 1)


def folder_of(path, **calls):
    path.mkdir()
    for name, count in calls.items():
        write_log(path / f"{name}.jsonl", count, prompt=f"Do {name}.")
    return path


def test_limits_hold_at_exactly_the_figures(check, log):
    result = check(log, "--max-cost", COST, "--max-peak", "15k", "--min-hit-rate", "75%")
    assert result.status == 0
    assert "Every limit holds for 1 session." in result.out


@pytest.mark.parametrize(
    ("option", "limit", "figure"),
    [
        ("--max-cost", "$0.074", "$0.074"),
        ("--max-peak", PEAK - 1, "15,000"),
        ("--min-hit-rate", "76%", "75.0%"),
        ("--min-hit-rate", 0.76, "75.0%"),
        ("--min-hit-rate", 76, "75.0%"),
    ],
)
def test_a_broken_limit_is_named_with_its_session_and_figure(check, log, option, limit, figure):
    result = check(log, option, limit)
    assert result.status == 1
    assert all(words in result.out for words in ("FAILED session.jsonl", option, figure))


def test_every_session_of_a_folder_is_checked_on_a_pool(ctxlab, tmp_path):
    folder = folder_of(tmp_path / "logs", small=2, large=9, larger=12)
    result = ctxlab("check", folder, "--max-peak", "20k", "--jobs", 2)
    assert result.status == 1
    assert ("large.jsonl" in result.out, "larger.jsonl" in result.out) == (True, True)
    assert "small.jsonl" not in result.out


def test_every_run_of_a_file_is_checked(check, tmp_path):
    runs = [
        {"messages": [{"role": "user", "content": "word " * size}, {"role": "assistant", "content": "Done."}]}
        for size in (10, 5000)
    ]
    (path := tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)), encoding="utf-8")
    result = check(path, "--max-peak", 1000)
    assert (result.status, "run 2" in result.out, "run 1" in result.out) == (1, True, False)
    unknown = check(path, "--min-hit-rate", "1%")
    assert (unknown.status, unknown.out.count("UNKNOWN")) == (1, 2)


def test_a_cost_limit_on_an_unpriced_trace_cannot_be_judged(check, tmp_path, log):
    unpriced = write_log(tmp_path / "own.jsonl", model=f"own {HOSTILE}")
    for limit in (["--max-cost", 100], ["--baseline", log, "--max-increase", "50%"]):
        result = check(unpriced, *limit)
        assert (result.status, "cannot be judged" in result.out, "\x1b" in result.out) == (1, True, False)
    assert check(unpriced, "--max-peak", "1m").status == 0


def test_the_limits_apply_to_the_what_if(check, log):
    assert check(log, "--max-peak", "10k").status == 1
    assert check(log, "--max-peak", "10k", "--set", "cap.tokens=200").status == 0


def test_growth_is_of_the_mean_so_more_sessions_are_no_increase(check, tmp_path):
    baseline = folder_of(tmp_path / "before", a=6, b=6)
    same = folder_of(tmp_path / "same", a=6, b=6, c=6)
    assert check(same, "--baseline", baseline, "--max-increase", 0).status == 0
    grown = folder_of(tmp_path / "grown", a=6, b=7)  # b costs $0.087, so the mean is 8.6% higher
    assert check(grown, "--baseline", baseline, "--max-increase", "9%").status == 0
    result = check(grown, "--baseline", baseline, "--max-increase", 8)
    assert result.status == 1
    assert "(+8.6%)" in result.out
    assert "It rose most in b.jsonl (+$0.013)." in result.out


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--max-increase", "5%"],
        ["--baseline", "absent", "--max-increase", "5%"],
        ["--baseline", ".", "--max-increase", "1"],
        ["--max-cost", "nan"],
        ["--max-cost", "-1"],
        ["--max-peak", "big"],
        ["--min-hit-rate", "120%"],
        ["absent.jsonl", "--max-cost", 5],
    ],
)
def test_input_that_cannot_be_used_gives_status_two(check, log, options):
    result = check(log, *options)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_a_damaged_trace_in_a_folder_does_not_pass_unseen(check, tmp_path):
    folder = folder_of(tmp_path / "logs", a=2, b=3)
    (folder / "cut.jsonl").write_text('{"type": "user", "mess', encoding="utf-8")
    result = check(folder, "--max-cost", 5)
    assert (result.status, "cut.jsonl" in result.err) == (2, True)


def test_growth_cannot_be_judged_where_the_unlogged_cost_would_break_the_limit(check, tmp_path):
    baseline = exchange(prompt=100_000).write(tmp_path / "before.jsonl")
    state_cost(log := exchange(prompt=100_000), 100_000, 6, {"claude-haiku-4-5": model_total(400, 0, 0.25)})
    later = log.write(tmp_path / "after.jsonl")
    result = check(later, "--baseline", baseline, "--max-increase", "40%")
    assert (result.status, "UNKNOWN" in result.out, "about $0.25 more" in result.out) == (1, True, True)
    assert check(later, "--baseline", baseline, "--max-increase", "60%").status == 0
    assert check(later, "--baseline", later, "--max-increase", 0).status == 0


def test_a_cost_that_rounds_to_its_limit_says_by_how_much_it_is_over(check, log):
    assert "The cost is $0.074, $0.0002 over --max-cost $0.074." in check(log, "--max-cost", 0.07405).out


def test_a_session_that_opens_through_its_folder_is_named_by_its_file(check, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    rollout = (SAMPLES / "codex--rollout.jsonl").read_text("utf-8")
    for name in ("a", "b"):
        (folder / f"{name}.jsonl").write_text(rollout, "utf-8")
    child = {"id": "child", "source": {"subagent": {"thread_spawn": {"parent_thread_id": "absent"}}}}
    (folder / "c.jsonl").write_text(json.dumps({"type": "session_meta", "payload": child}), "utf-8")
    failed = sorted(line.split(":")[0] for line in check(folder, "--max-peak", 1).out.splitlines()[:-1])
    assert failed == ["FAILED a.jsonl", "FAILED b.jsonl"]


def test_a_session_has_the_same_name_in_the_baseline_whatever_lies_beside_it(check, tmp_path):
    for side, calls in (("main", 2), ("pr", 12)):
        (tmp_path / side).mkdir()
        folder_of(tmp_path / side / "day", task=calls, same=30)
    write_log(tmp_path / "pr" / "new.jsonl", 1, prompt="Another.")
    result = check(tmp_path / "pr", "--baseline", tmp_path / "main", "--max-increase", "-50%")
    assert result.out.splitlines()[0].partition("It rose most in ")[2].count("$") == 1
    assert "It rose most in day/task.jsonl (+$" in result.out


def test_a_shared_file_in_a_subfolder_is_checked(ctxlab, check, tmp_path):
    folder = folder_of(tmp_path / "logs", a=2, b=3)
    assert ctxlab("export", write_log(tmp_path / "large.jsonl", 12), "-o", f"{folder}/alice/").status == 0
    result = check(folder, "--max-peak", "20k")
    assert (result.status, "FAILED alice/" in result.out, "3 sessions" in result.out) == (1, True, True)


def test_a_trace_that_is_not_json_is_not_called_damaged(check, tmp_path):
    folder = folder_of(tmp_path / "logs", a=2)
    log = json.loads((SAMPLES / "inspect--log.json").read_text("utf-8"))
    with ZipFile(folder / "run.eval", "w", ZIP_DEFLATED) as archive:
        archive.writestr("samples/1_epoch_1.json", json.dumps(log.pop("samples")[0]))
        archive.writestr("header.json", json.dumps(log))
    assert "Every limit holds for 2 sessions." in check(folder, "--max-peak", "1m").out


def test_a_folder_that_cannot_be_searched_whole_does_not_pass(check, tmp_path, monkeypatch):
    folder = folder_of(tmp_path / "logs", a=2, b=3, c=4)
    (deep := folder.joinpath(*"123456")).mkdir(parents=True)
    write_log(deep / "deep.jsonl", 5)
    assert "Every limit holds for 4 sessions." in check(folder, "--max-peak", "1m").out
    with monkeypatch.context() as patch:
        patch.setattr("ctxlab.readers.folders.MOST_FILES", 2)
        result = check(folder, "--max-peak", "1m")
        assert (result.status, "Not every session can be checked" in result.err) == (2, True)
    folder_of(deep / "7", deeper=6)
    result = check(folder, "--max-peak", "1m")
    assert (result.status, "deeper.jsonl lies over 6 folders down" in result.err) == (2, True)
