"""What requests may say. The values of training settings and selectors are the engine's to judge."""

from collections.abc import Mapping
from typing import Any, get_args

from marshmallow import Schema, fields, validate

from cart_engine import SELECTORS
from cart_engine.settings import RULES
from cart_service.api.validation import Text, Whole, about, count
from cart_service.registry.queries import PAGE_SIZE
from cart_service.registry.records import JobStatus

MOST_WAIT_SECONDS = 3600


def selector_in(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in SELECTORS if name in given}


def wait_seconds(default: float) -> fields.Float:
    within = validate.Range(0, MOST_WAIT_SECONDS)
    return fields.Float(load_default=default, validate=within, **about("Seconds to wait for the job to end."))


def reason(*, required: bool) -> Text:
    has_words = validate.Regexp(r"\s*\S", error="Say why, for the audit log.")
    checks = [has_words, validate.Length(max=2000, error="At most {max} characters.")]
    messages: dict[str, Any] = {"required": "Say why, for the audit log."}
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
    status = Text(validate=validate.OneOf(get_args(JobStatus)))


class Waiting(Schema):
    wait = wait_seconds(0)


class OptionalReason(Schema):
    reason = reason(required=False)


class Selection(Schema):
    step = Whole(**about("That step of the pruning sequence."))
    alpha = fields.Float(**about("The step whose interval holds this alpha."))
    cp = fields.Float(**about("The same, as a share of the root's risk."))
    max_leaves = Whole(**about("The best CV score among steps with at most this many leaves."))
    rule = Text(**about("The CV optimum, the smallest within one standard error of it, or step 0.", enum=RULES))


def _setting(kind: Any, description: str, *values: str, **schema: Any) -> fields.Field:
    return kind(allow_none=True, **about(description, **schema, **({"enum": [*values, None]} if values else {})))


def _names(description: str) -> fields.List:
    hint: dict[str, Any] = {"invalid": 'Not a JSON list, such as ["a", "b"].'}
    return fields.List(Text(), allow_none=True, error_messages=hint, **about(description))


class Reading(Schema):
    encoding = _setting(Text, "The file's text encoding.")
    delimiter = _setting(Text, "What separates the cells of a line.")
    sheet = _setting(Text, "The name of the workbook's sheet; the first by default.")
    decimal = _setting(Text, "The decimal mark, `.` or `,`.")
    date_order = _setting(Text, "Whether the day or the month comes first.", "dmy", "mdy")
    missing = _setting(fields.Raw, "More marks that mean a missing value.", type=["array", "string", "number"])
    letter_case = _setting(Text, "Whether levels that differ only in case are one.", "fold", "keep")


class InlineTable(Schema):
    # Cells are checked a column at a time by the table reader, some thirty times faster than here.
    rows = fields.Raw(**about("One object a row.", type="array", items={"type": "object"}))
    columns = fields.Raw(**about("One list a column.", type="object", additionalProperties={"type": "array"}))


class AnyTable(InlineTable):
    dataset = Text(allow_none=True, **about("The id of a stored dataset."))


class TrainingRequest(AnyTable, Reading):
    target = _setting(Text, "The column to predict. Required, unless inherited.")
    algorithm = _setting(Text, "`cart` by default.", "cart", "forest", "id3", "c45")
    task = _setting(Text, "Inferred from the target by default.", "classification", "regression")
    features = _names("The columns to use, in order; by default all that have no other role.")
    ignore = _names("Columns to leave out.")
    types = fields.Dict(Text(), Text(), allow_none=True, **about("`numeric`, `categorical` or `date`, by column."))
    criterion = _setting(Text, "The impurity.", "gini", "entropy", "error", "squared_error")
    min_samples_leaf = _setting(Whole, "The fewest rows in a leaf; 3 for a CART tree.")
    min_samples_split = _setting(Whole, "The fewest rows in a node that is split.")
    max_depth = _setting(Whole, "The greatest depth; none by default.")
    max_leaf_nodes = _setting(Whole, "The most leaves, grown best first; none by default.")
    min_impurity_decrease = _setting(fields.Float, "The least weighted gain of a split.")
    categorical_split = _setting(Text, "How levels are divided.", "subset", "one_vs_rest")
    max_surrogates = _setting(Whole, "Stand-in splits kept for missing values; 5 for a CART tree.")
    confidence = _setting(fields.Float, "Turns on C4.5's error-based pruning; 0.25 is usual.")
    weight = _setting(Text, "The column of row weights.")
    priors = _setting(fields.Raw, "A share for each class, or `balanced`.", type=["object", "string"])
    costs = _setting(fields.Raw, "The cost of each mistake, by true class, then predicted class.", type="object")
    prune_by = _setting(Text, "The risk that pruning weighs against size.", "impurity", "error")
    cv_folds = _setting(Whole, "10 for a tree; 0 scores nothing and serves step 0.")
    cv_fold_column = _setting(Text, "The column that gives each row's fold.")
    cv_group_column = _setting(Text, "The column whose groups stay within one fold.")
    cv_time_column = _setting(Text, "The column of times: each fold is scored on later rows.")
    validation_fraction = _setting(fields.Float, "The share of rows held out to score the steps.")
    validation_dataset = _setting(Text, "The id of a stored dataset that scores the steps.")
    cv_metric = _setting(Text, "The score that picks the optimum.", "brier", "error", "cost", "mse", "mae")
    rule = _setting(Text, "The version's default subtree.", *RULES)
    n_trees = _setting(Whole, "Trees in a forest.")
    max_features = _setting(
        fields.Raw, "Columns drawn at each node: a count, a share, `sqrt` or `all`.", type=["number", "string"]
    )
    sample_fraction = _setting(fields.Float, "The size of each tree's bootstrap sample, as a share of the rows.")
    seed = _setting(Whole, "0 by default.")
    note = Text(allow_none=True, validate=validate.Length(max=10_000), **about("Free text."))
