"""What a lever is, and what the replay offers it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from math import inf
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from ctxlab.levers.plan import Plan, PlannedThread
from ctxlab.levers.settings import Setting, Unit, setting
from ctxlab.providers.models import binds_thinking
from ctxlab.session.blocks import Block, Edit, EditKind, Layer
from ctxlab.session.model import Call, Session, ThreadKind
from ctxlab.session.text import WrittenTexts
from ctxlab.session.window import Window

RANK_STEP = 2**-20  # between blocks that levers insert; recorded ones are further apart
LOOKUP_OUTPUT_TOKENS = 50  # a reply that only asks for a tool or some documents


class SideCall(NamedTuple):
    """An extra billed request, such as a summariser's."""

    name: str
    output: int
    reads: Sequence[Block] | None = None  # None sends the whole window, and shares its cache
    model: int | None = None  # an index into Plan.models; None is the agent's own
    writes_cache: bool = False  # for `reads`: billed as a cache write, not as plain input
    passes: int = 1
    kind: ThreadKind = ThreadKind.SUMMARISER
    instruction: int = 0  # tokens that it sends besides
    unsent: Sequence[Block] = ()  # without `reads`: the end of the window, which it leaves out
    uncached: int = 0  # without `reads`: the tokens that it sends after its last breakpoint
    continues: bool = False  # for `reads`: each pass sends the one before it, cached, with its reply
    early: bool = False  # it is sent right after the previous call, and not just before this one


class ReplayContext(Protocol):
    """One agent thread, as the replay stands just before a call."""

    plan: Plan
    planned: PlannedThread
    window: Window
    call: Call
    origin: int  # the call's place in its recorded thread
    written: WrittenTexts  # a lever that writes text leaves it here

    def edit(self, edit: Edit, side_call: SideCall | None = None, written: int = 0) -> None:
        """Bill the side call over the window as it stands, then make the edit.

        `written` is output that the agent's previous call wrote for it.
        """

    def new_block(self, name: str, layer: Layer, tokens: int, rank: float) -> Block:
        """A simulated block, not yet in the window."""

    def undone_edits(self) -> frozenset[tuple[int, int]]:
        """The recorded edits that levers leave out: each one's call, and its place among the changes."""


class Hooks(NamedTuple):
    """What the replay calls of one lever, for one thread."""

    replaces: Callable[[Edit], bool] | None = None  # which recorded edits to leave out
    on_arrival: Callable[[Block], Block] | None = None  # may shrink a result before it is ever sent
    before_call: Callable[[], None] | None = None
    last: Callable[[], None] | None = None  # after every lever's `before_call`, for what the call must have
    at_end: Callable[[], None] | None = None  # after the thread's last reply
    # The prompt size up to which `before_call` has nothing to do, for as long as blocks only arrive.
    # The replay passes such calls at once. Without it, the hook runs before every call.
    no_edit_up_to: Callable[[], float] | None = None
    no_cut_up_to: float = -inf  # likewise, the size up to which `on_arrival` leaves a result as it is
    acts_at: Sequence[int] = ()  # calls of the planned thread that `no_edit_up_to` does not speak for


@dataclass(frozen=True)
class Lever:
    """Frozen settings. Subclasses declare fields with `setting`, and override the methods they need."""

    key: ClassVar[str]
    title: ClassVar[str]
    help: ClassVar[str]
    always_shown: ClassVar[bool] = False

    enabled: bool = setting(True, "On", Unit.FLAG, "Whether the lever takes part.")

    @classmethod
    @cache
    def settings(cls) -> dict[str, Setting]:
        return {field.name: field.metadata["setting"] for field in fields(cls) if field.metadata}

    def declared(self) -> dict[str, Setting]:
        """Its class's settings, and any that only this lever has."""
        return self.settings()

    def with_values(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values, which have been parsed, for some of the `declared` settings."""
        return replace(self, **changes)

    @property
    def edits_history(self) -> bool:
        """Whether it changes what was already sent, and keeps later messages."""
        return False

    def plan(self, plan: Plan) -> None:
        """Change the plan before the replay starts."""

    def attach(self, context: ReplayContext) -> Hooks:
        """The hooks for one agent thread."""
        return Hooks()

    def thresholds(self, window: int | None) -> dict[str, int]:
        """The prompt size in force for each `on_chart` setting that is not off."""
        values = {name: getattr(self, name) for name, each in self.settings().items() if each.on_chart}
        return {name: value for name, value in values.items() if value is not None}

    def value_at(self, name: str, prompt: int, window: int | None) -> float:
        """The value of an `on_chart` setting that puts its threshold at this prompt size."""
        return prompt

    def size_thresholds(self) -> dict[str, int] | None:
        """The settings that only take firings away as they rise, with their values.

        A sweep uses them to skip replays that would repeat another. None, which is always safe, says that
        the lever may change the prompt's size between another lever's test and the call.
        """
        return None

    def highest_thresholds(self, kind: EditKind, prompt: int, freed: int) -> dict[str, int]:
        """The highest `size_thresholds` at which it would still have made this edit to this prompt."""
        return {}

    def why_not_applicable(self, session: Session) -> str:
        """Why the lever has nothing to act on in this session, if so."""
        return ""

    def cautions(self, session: Session) -> list[str]:
        """What the user should know before acting on the lever's figures."""
        bound = next((spec.name for spec in session.models if binds_thinking(spec.name)), None)
        if not (bound and self.edits_history and has_layer(session, Layer.THINKING)):
            return []
        return [
            f"{bound} binds thinking to the messages before it. After a client edits them, the API may "
            "reject the request, unless later thinking is dropped too. Edits by the server are exempt."
        ]


def has_layer(session: Session, layer: Layer) -> bool:
    """Whether any agent in the session has tokens in this layer."""
    return any(block.layer is layer and block.tokens for block in session.agent_blocks())


def arrivals(context: ReplayContext, layer: Layer) -> list[Block]:
    """The blocks of a layer that came since the last call and are still there, as they now stand."""
    found = []
    for change in context.call.changes:
        if isinstance(change, Edit):
            found += [block for block in change.inserted if block.layer is layer]
        elif change.layer is layer:
            found.append(change)
    return [live for block in found if (live := context.window.blocks.get(block.id))] if found else found
