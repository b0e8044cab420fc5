"""A subtree in other forms: rules, SQL, drawings and ONNX. Each answers as the model does, or is refused."""

from cart_engine.export.drawings import to_dot, to_svg
from cart_engine.export.formats import FORMATS, Export, export
from cart_engine.export.onnx import to_onnx
from cart_engine.export.rules import Condition, Rule, gap_policy, list_rules, to_rules
from cart_engine.export.sql import SQL_OUTPUTS, to_sql

__all__ = [
    "FORMATS",
    "SQL_OUTPUTS",
    "Condition",
    "Export",
    "Rule",
    "export",
    "gap_policy",
    "list_rules",
    "to_dot",
    "to_onnx",
    "to_rules",
    "to_sql",
    "to_svg",
]
