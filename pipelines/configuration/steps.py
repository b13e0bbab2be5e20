"""Reads lists of passes and their options, and applies a pipeline file's edits to them."""

import dataclasses
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from webnn_graph.ir.errors import suggestion
from webnn_graph.passes.base import PASSES, Pass
from webnn_graph.pipelines.documents import Entry
from webnn_graph.pipelines.pipeline import Repeat, Step, steps_of

Stage = Step | Repeat
MAX_REPEATS = 100
REQUIRED = dataclasses.MISSING


class Option(NamedTuple):
    """An option of a pass."""

    annotation: Any
    default: Any  # or REQUIRED


def options_of_pass(kind: type[Pass]) -> dict[str, Option]:
    """The type and the default of each of a pass's options."""
    fields = [x for x in dataclasses.fields(kind) if x.init]  # type: ignore[arg-type]
    hints = typing.get_type_hints(kind) if fields else {}
    return {
        x.name: Option(
            hints[x.name], x.default_factory() if callable(x.default_factory) else x.default
        )
        for x in fields
    }


def step_of(instance: Pass, location: str) -> Step:
    """The step that runs a pass with the options of this instance."""
    options = {key: getattr(instance, key) for key in options_of_pass(type(instance))}
    return Step(type(instance), options, location)


def read_stages(entry: Entry) -> list[Stage]:
    """The steps and repeats of a list of passes."""
    return [_read_stage(x) for x in entry.items("`passes`")]


def _read_stage(entry: Entry) -> Stage:
    if isinstance(entry.value, Pass) and hasattr(entry.value, "name"):
        return step_of(entry.value, entry.location)
    if isinstance(entry.value, str):
        name, options = entry.value, Entry(None, entry.location)
    elif isinstance(entry.value, dict) and len(entry.value) == 1:
        [(name, options)] = entry.value.items()
    else:
        raise entry.error(
            "write a pass as `name` or `name: {option: value}`; "
            "in Python, also as an instance of a registered pass."
        )
    if name == "repeat":
        return _read_repeat(options)
    with entry.blamed():
        kind = PASSES.named(name)
    step = _configured(Step(kind, {}, entry.location), options)
    for key, option in options_of_pass(step.kind).items():
        if option.default is REQUIRED and key not in step.options:
            raise entry.error(f"{name} needs its option {key!r}: write `{name}: {{{key}: ...}}`.")
    return step


def _read_repeat(entry: Entry) -> Repeat:
    fields = entry.fields("`repeat`", ("times", "passes"))
    if len(fields) < 2:
        raise entry.error("`repeat` needs `times` and `passes`.")
    times = fields["times"].typed(int, "`times`")
    if not 1 <= times <= MAX_REPEATS:
        raise fields["times"].error(f"`times` must be from 1 to {MAX_REPEATS}.")
    return Repeat(_unrepeated(read_stages(fields["passes"]), entry), times)


def _unrepeated(stages: Sequence[Stage], entry: Entry) -> tuple[Step, ...]:
    if any(isinstance(x, Repeat) for x in stages):
        raise entry.error("one `repeat` cannot hold another. List the inner passes directly.")
    return tuple(steps_of(stages))


def _configured(step: Step, entry: Entry) -> Step:
    declared = options_of_pass(step.kind)
    given = {
        key: x.typed(declared[key].annotation, f"the option {key!r} of {step.name}")
        for key, x in entry.fields(step.name, declared).items()
    }
    return step._replace(options={**step.options, **given})


def remove(stages: list[Stage], entry: Entry) -> list[Stage]:
    """Apply a pipeline's `remove`."""
    doomed = [x for item in entry.items("`remove`") for x in _selected(stages, item)]
    return _replaced(stages, doomed, lambda _: [], entry)


def configure(stages: list[Stage], entry: Entry) -> list[Stage]:
    """Apply a pipeline's `configure`."""
    for selector, options in entry.fields("`configure`").items():
        stages = _configure(stages, selector, options)
    return stages


def _configure(stages: list[Stage], selector: str, options: Entry) -> list[Stage]:
    chosen = _selected(stages, Entry(selector, options.location))
    return _replaced(stages, chosen, lambda step: [_configured(step, options)], options)


def insert(stages: list[Stage], entry: Entry) -> list[Stage]:
    """Apply a pipeline's `insert`."""
    for item in entry.items("`insert`"):
        stages = _insert(stages, item)
    return stages


def _insert(stages: list[Stage], entry: Entry) -> list[Stage]:
    fields = entry.fields("`insert`", ("before", "after", "passes"))
    if len(fields) != 2 or "passes" not in fields:
        raise entry.error("each `insert` needs `passes`, and either `before` or `after`.")
    anchor = fields.get("before") or fields["after"]
    chosen, new = _selected(stages, anchor), read_stages(fields["passes"])
    if len(chosen) > 1:
        name = anchor.value
        raise anchor.error(f"{name} runs more than once. Pick {name}@1 to {name}@{len(chosen)}.")
    before, after = (new, []) if "before" in fields else ([], new)
    return _finishing_last(_replaced(stages, chosen, lambda x: [*before, x, *after], entry), new)


def _finishing_last(stages: list[Stage], new: list[Stage]) -> list[Stage]:
    """The stages, with the finishing passes moved behind the `new` ones."""
    end = max((i + 1 for i, x in enumerate(stages) if any(x is y for y in new)), default=0)
    if any(x.kind.is_finishing for x in steps_of(new)):
        return stages
    head = sorted(stages[:end], key=lambda x: isinstance(x, Step) and x.kind.is_finishing)
    return head + stages[end:]


def _selected(stages: Iterable[Stage], entry: Entry) -> list[Step]:
    """The uses of a pass: all of them for `name`, the second for `name@2`."""
    selector = entry.typed(str, "a reference to a pass")
    choices: dict[str, list[Step]] = {}
    for step in steps_of(stages):
        uses = choices.setdefault(step.name, [])
        uses.append(step)
        choices[f"{step.name}@{len(uses)}"] = [step]
    if selector not in choices:
        raise entry.error(f"the pipeline has no pass {selector!r}.{suggestion(selector, choices)}")
    return choices[selector]


def _replaced(
    stages: Iterable[Stage], chosen: list[Step], edit: Callable[[Step], list[Stage]], entry: Entry
) -> list[Stage]:
    result: list[Stage] = []
    for stage in stages:
        if isinstance(stage, Repeat):
            inner = _replaced(stage.steps, chosen, edit, entry)
            result.append(stage._replace(steps=_unrepeated(inner, entry)))
        else:
            result += edit(stage) if any(stage is x for x in chosen) else [stage]
    return result
