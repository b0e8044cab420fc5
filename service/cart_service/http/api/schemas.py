"""What requests may say. Training settings and selectors are only typed here; the engine checks their values."""

from collections.abc import Mapping
from typing import Any

from marshmallow import Schema, fields, pre_load, validate

from cart_engine.settings import SELECTORS, Setting
from cart_service.contract.settings import LONGEST_NOTE, READING, TRAINING, without_nulls
from cart_service.http.api.validation import Member, Moment, Text, Whole, about, count, one_of
from cart_service.registry.queries import PAGE_SIZE
from cart_service.registry.records import JobStatus, Side

MOST_WAIT_SECONDS = 3600


def wait_seconds(default: float) -> fields.Float:
    within = validate.Range(0, MOST_WAIT_SECONDS)
    return fields.Float(load_default=default, validate=within, **about("Seconds to wait for the job to end."))


def reason(*, required: bool) -> Text:
    say_why = "Say why, for the audit log."
    checks = [validate.Regexp(r"\s*\S", error=say_why), validate.Length(max=2000, error="At most {max} characters.")]
    messages: dict[str, Any] = {"required": say_why}
    return Text(required=required, validate=checks, error_messages=messages, **about("Why; kept in the audit log."))


class Ref(fields.Raw):
    """A version number, an alias or `latest`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**about("A version number, an alias or `latest`.", type=["integer", "string"]), **options)

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str:
        return Text().deserialize(value) if isinstance(value, str) else str(Whole().deserialize(value))


class Paging(Schema):
    limit = count("How many to list.", most=10_000, load_default=PAGE_SIZE)
    offset = count("How many to skip.", load_default=0)


class JobFilter(Paging):
    model = Text()
    status = one_of(JobStatus)


class Waiting(Schema):
    wait = wait_seconds(0)


class OptionalReason(Schema):
    reason = reason(required=False)


def _field(name: str, setting: Setting, allow_none: bool) -> fields.Field:
    types, choices = setting.values.types, list(setting.values.choices)
    options = {"allow_none": allow_none, **about(setting.description)}
    if choices:
        options["metadata"]["enum"] = [*choices, None] if allow_none else choices
    match types:
        case ("string",):
            return Text(validate=validate.Length(max=LONGEST_NOTE) if name == "note" else None, **options)
        case ("integer",):
            return Whole(**options)
        case ("number",):
            return fields.Float(**options)
        case ("names",):
            return fields.List(Text(), error_messages={"invalid": 'Not a JSON list, such as ["a", "b"].'}, **options)
        case ("by name",):
            return fields.Dict(Text(), Text(), **options)
    options["metadata"]["type"] = list(types) if len(types) > 1 else types[0]
    if "array" in types:
        options["metadata"]["items"] = {"type": ["string", "number"]}
    if "object" in types:
        options["metadata"]["additionalProperties"] = {}
    return fields.Raw(**options)


def _schema(title: str, settings: Mapping[str, Setting], allow_none: bool = True) -> Any:
    return Schema.from_dict({name: _field(name, setting, allow_none) for name, setting in settings.items()}, name=title)


Selection: Any = _schema("Selection", SELECTORS, allow_none=False)
Reading: Any = _schema("Reading", READING)
_Training: Any = _schema("Training", TRAINING)


class SubtreeChoice(Selection):
    threshold = fields.Float(
        allow_none=True,
        **about(
            "Of two classes, answer the positive one where its probability is at least this. "
            "By default the alias's threshold holds, if it pins one; null sets that aside.",
            minimum=0,
            maximum=1,
        ),
    )


class Routing(Schema):
    route = Text(**about("While the alias has a challenger, requests with the same text take the same side."))


class SubtreeRef(Selection, Member):
    ref = Ref(required=True)


class Structure(fields.Raw):
    """A list of nodes stays as it is. A ref, alone or in an object with a selector, becomes such an object."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        if isinstance(value, list):
            return value
        return SubtreeRef().load(value if isinstance(value, dict) else {"ref": value})


class InlineTable(Schema):
    # Cells are checked a column at a time by the table reader, some thirty times faster than here.
    rows = fields.Raw(**about("One object a row.", type="array", items={"type": "object", "additionalProperties": {}}))
    columns = fields.Raw(
        **about("One list a column.", type="object", additionalProperties={"type": "array", "items": {}})
    )


class DecisionWindow(Member):
    since = Moment(**about("Only decisions at or after this time."))
    until = Moment(**about("Only those at or before this time."))
    alias = Text(**about("Only those asked of this alias."))
    version = count("Only those of this version.", least=1)
    side = one_of(Side, "Only those of this side of an alias.")

    @pre_load
    def pass_over_nulls(self, given: Any, **_: Any) -> Any:
        return without_nulls(given) if isinstance(given, dict) else given


class AnyTable(InlineTable):
    decisions = fields.Nested(
        DecisionWindow, allow_none=True, **about("The model's recorded decisions, with their outcomes. {} is all.")
    )
    dataset = Text(allow_none=True, **about("The id of a stored dataset."))


class TrainingRequest(_Training, AnyTable, Reading):
    append = fields.Boolean(allow_none=True, **about("In a retraining: use the parent's rows, and then the new ones."))
    structure = Structure(
        allow_none=True,
        **about(
            TRAINING["structure"].description + ' An object such as {"ref": 2, "rule": "cv_1se"} picks a subtree.',
            type=["string", "integer", "object", "array"],
            items={"type": "object", "additionalProperties": {}},
        ),
    )
