"""The command that compares recorded sessions: two groups, or those before and after a date."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctxlab.cli.options import ANY_PATH, JOBS_OPTION, MODEL_OPTION, running_on, takes_policy
from ctxlab.cli.overview import EMPTY_LIBRARY, SINCE_OPTION, UNTIL_OPTION, check_found, local_date, show_step
from ctxlab.cli.tuning import JSON_OPTION, studying
from ctxlab.session.assumptions import Assumptions, OpenRequest
from ctxlab.session.errors import InputError

if TYPE_CHECKING:
    from ctxlab.cli.tuning_output import Output
    from ctxlab.levers.policy import Policy
    from ctxlab.overview.spend import DateRange


@click.command()
@click.argument("paths", type=ANY_PATH, nargs=-1, metavar="FIRST SECOND | [PATH]... --split DATE")
@click.option("--split", type=local_date, metavar="DATE", help="The first day after a change, as YYYY-MM-DD.")
@SINCE_OPTION
@UNTIL_OPTION
@takes_policy
@MODEL_OPTION
@JOBS_OPTION
@JSON_OPTION
def compare(
    paths: tuple[Path, ...],
    split: date | None,
    since: date | None,
    until: date | None,
    policy: "Policy",
    model: str,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Put two sessions or folders side by side, or compare before and after a date.

    With --split it works on the library, or on the logs in PATH. Give the settings that you changed to,
    such as --config FILE, to see the saving that the earlier sessions predict for them.
    """
    from ctxlab.cli.tuning_output import show
    from ctxlab.levers.policy import Policy
    from ctxlab.overview.spend import DateRange

    given = None if policy == Policy() else policy
    if split and model:
        raise InputError(
            "--model does not go with --split. Open such a trace, name its model, and import it."
        )
    if split:
        if (since and since >= split) or (until and until < split):
            raise InputError("--since must be before the date of --split, and --until on or after it.")
        show(_before_and_after(paths, split, DateRange(since, until), given, jobs, as_json))
    elif since or until:
        raise InputError("--since and --until go only with --split.")
    elif len(paths) != 2:
        raise InputError("Give two files or folders to compare, or a date with --split.")
    elif given:
        raise InputError("Two groups are compared as recorded. Settings go only with --split.")
    else:
        show(_side_by_side(paths, model, jobs, as_json))


def _side_by_side(paths: tuple[Path, ...], model: str, jobs: int | None, as_json: bool) -> "Output":
    from ctxlab.cli.tuning_output import comparison
    from ctxlab.tuning.groups import cautions, members, side_by_side
    from ctxlab.tuning.outcomes import read_marks
    from ctxlab.tuning.table import RECORD

    groups, notes = [], []
    for side, path in zip("AB", paths, strict=True):
        with studying([OpenRequest(path, 1, Assumptions(model))], jobs, every_run=True) as study:
            view = study.view([RECORD], keep_unpriced=True)
        groups.append(members(study.table, read_marks()))
        own = [*view.skipped_sentences(), *cautions(groups[-1]), *study.warnings(view, simulated=False)]
        notes += [f"{side}: {note}" for note in own]
    return comparison(paths, side_by_side(*groups), notes, as_json)


def _before_and_after(
    paths: tuple[Path, ...],
    day: date,
    days: "DateRange",
    policy: "Policy | None",
    jobs: int | None,
    as_json: bool,
) -> "Output":
    from ctxlab.analysis.headline import LIST_PRICES
    from ctxlab.export.rich_parts import figure_table, note_lines, plain
    from ctxlab.overview.before_after import HEADINGS, BeforeAfter
    from ctxlab.overview.gathering import gather
    from ctxlab.overview.prediction import Prediction, predict

    with running_on(jobs) as (executor, _):
        gathered = gather(paths, executor, show_step)
        check_found(paths, gathered.ledgers, gathered.unread)
        if not gathered.ledgers:
            raise InputError(EMPTY_LIBRARY)
        sides = BeforeAfter(gathered.ledgers, day, days)
        for found in predict(gathered, sides.before.spend, policy, executor):
            if isinstance(found, Prediction):
                prediction = found
            else:
                show_step(found)
    sentences = [sides.verdict(), prediction.beside(sides.changes[0])]
    notes = [*sides.warnings(), *gathered.unread.lines]
    if as_json:
        counts = [{"title": title, "values": values} for title, *values in sides.counts()]
        return {
            "rows": [*counts, *(change.to_dict() for change in sides.changes)],
            "predicted_change": prediction.change,
            "explanation": " ".join(sentences),
            "warnings": notes,
        }
    table = figure_table([f"The change on {day}", *HEADINGS], sides.rows())
    verdict, predicted = sentences
    return [plain(verdict, "bold"), table, plain(predicted), plain(LIST_PRICES, "dim"), *note_lines(notes)]
