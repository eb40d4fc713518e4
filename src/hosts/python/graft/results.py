"""What the reports return. The fields are the keys of each command's JSON."""

# Python 3.8 evaluates these annotations, so they use the names from `typing`.

import dataclasses
import typing
from dataclasses import dataclass
from typing import Any, Dict, List, Optional, Type, TypeVar

from ._picture import Picture as Picture

_ReportT = TypeVar("_ReportT", bound="Report")


def _convert(kind: Any, value: Any) -> Any:
    """JSON as the type `kind`. A list that is left out is empty, and anything else None."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is list:
        return [_convert(arguments[0], item) for item in value or ()]
    if value is None:
        return None
    if origin is typing.Union:
        return _convert(arguments[0], value)
    if not dataclasses.is_dataclass(kind):
        return value
    fields = dataclasses.fields(kind)
    return kind(**{f.name: _convert(f.type, value.get(f.name)) for f in fields})  # type: ignore[operator]


@dataclass(frozen=True)
class Report:
    """`ok`, and its truth value, say that the command would exit with 0. It prints as text."""

    ok: bool
    printed: str = dataclasses.field(repr=False)

    @classmethod
    def from_json(cls: Type[_ReportT], answer: Dict[str, Any]) -> _ReportT:
        return typing.cast(_ReportT, _convert(cls, answer))

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.printed.rstrip("\n")

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True)
class Value:
    name: str
    op: str
    index: int
    dtype: Optional[str]
    shape: Optional[List[int]]  # An unknown size is -1.


@dataclass(frozen=True)
class SignatureEnd:
    key: str
    tensor: str
    dtype: Optional[str]
    shape: Optional[List[int]]


@dataclass(frozen=True)
class Signature:
    name: str
    method: str
    inputs: List[SignatureEnd]
    outputs: List[SignatureEnd]


@dataclass(frozen=True)
class Total:
    count: int
    elements: int
    bytes: int


@dataclass(frozen=True)
class Weight:
    name: str
    function: Optional[str]
    op: Optional[str]
    dtype: Optional[str]
    shape: Optional[List[int]]
    bytes: int


@dataclass(frozen=True)
class Weights:
    constants: Total
    variables: Total
    checkpoint: Total
    largest: List[Weight]


@dataclass(frozen=True)
class Port:
    name: str
    dtype: Optional[str]


@dataclass(frozen=True)
class Caller:
    name: str
    op: str
    function: Optional[str]


@dataclass(frozen=True)
class Function:
    name: str
    nodes: int
    arguments: List[Port]
    results: List[Port]
    callers: List[Caller]


@dataclass(frozen=True)
class Stage:
    name: str
    op: str
    function: Optional[str]
    inputs: List[str]
    settings: Dict[str, str]


@dataclass(frozen=True)
class GraphInfo:
    tags: List[str]
    tensorflow_version: Optional[str]
    graph_def_version: int
    nodes: int
    inputs: List[Value]
    outputs: List[Value]
    outputs_are_guessed: bool
    signatures: List[Signature]
    weights: Weights
    ops: Dict[str, int]
    unknown_ops: List[str]
    functions: List[Function]
    stages: List[Stage]


@dataclass(frozen=True)
class Info(Report):
    file: str
    format: str
    text: bool
    graphs: List[GraphInfo]


@dataclass(frozen=True)
class Finding:
    severity: str
    kind: str
    message: str
    graph: int
    function: Optional[str]
    node: Optional[str]
    op: Optional[str]


@dataclass(frozen=True)
class Check(Report):
    file: str
    findings: List[Finding]
    errors: int
    warnings: int


@dataclass(frozen=True)
class Collective:
    worker: int
    device: Optional[str]
    node: str
    op: str
    function: Optional[str]
    called_from: List[str]
    group_key: Optional[int]
    instance_key: Optional[int]
    turn: Optional[int]


@dataclass(frozen=True)
class Mention(Collective):
    detail: Optional[str]
    waits_for: Optional[Collective]
    through: Optional[str]


@dataclass(frozen=True)
class WorkersFinding:
    severity: str
    kind: str
    message: str
    nodes: List[Mention]


@dataclass(frozen=True)
class WorkersCheck(Report):
    workers: List[str]
    collectives: int
    instances: int
    findings: List[WorkersFinding]


@dataclass(frozen=True)
class Difference:
    what: str
    name: Optional[str]
    input: Optional[int]
    before: Optional[str]
    after: Optional[str]
    detail: Optional[str]


@dataclass(frozen=True)
class Change:
    change: str
    what: str
    graph: int
    function: Optional[str]
    name: Optional[str]
    op: Optional[str]
    differences: List[Difference]
    before: Optional[str]
    after: Optional[str]
    detail: Optional[str]


@dataclass(frozen=True)
class Counts:
    added: int
    removed: int
    changed: int


@dataclass(frozen=True)
class Diff(Report):
    changes: List[Change]
    nodes: Counts
    functions: Counts
    same: bool

    def __bool__(self) -> bool:
        """Whether there is a difference, as `if graft.diff(a, b):` reads."""
        return not self.same


@dataclass(frozen=True)
class Match:
    graph: int
    function: Optional[str]
    node: str
    op: str
    roots: List[str]
    captures: Dict[str, typing.Union[str, List[str]]]


@dataclass(frozen=True)
class Matches(Report):
    matches: List[Match]

    def __iter__(self) -> typing.Iterator[Match]:
        return iter(self.matches)

    def __len__(self) -> int:
        return len(self.matches)


@dataclass(frozen=True)
class Example:
    function: Optional[str]
    root: Optional[str]
    nodes: List[str]
    ops: List[str]


@dataclass(frozen=True)
class Shape:
    count: int
    shape: str
    pattern: Optional[str]
    example: Example


@dataclass(frozen=True)
class Census(Report):
    total: int
    shapes: List[Shape]


@dataclass(frozen=True)
class ComparedOutput:
    name: str
    dtype: str
    same: bool
    absolute_error: Optional[float]
    relative_error: Optional[float]


@dataclass(frozen=True)
class FirstDifference:
    node: str
    op: str
    function: Optional[str]
    call: int
    error: Optional[str]
    first: Optional[str]
    second: Optional[str]
    element: List[int]


@dataclass(frozen=True)
class Comparison(Report):
    same: bool
    samples: int
    outputs: List[ComparedOutput]
    first_difference: Optional[FirstDifference]


@dataclass(frozen=True)
class Counterexample:
    text: str
    output: str
    graph: Optional[str]
    inputs: Optional[Dict[str, str]]


@dataclass(frozen=True)
class RuleVerdict:
    name: str
    place: str
    verdict: str
    graphs: int
    remark: Optional[str]
    counterexample: Optional[Counterexample]


@dataclass(frozen=True)
class Verification(Report):
    rules: List[RuleVerdict]
