"""Run exports as their users would: in a database, in onnxruntime, or by reading the text."""

import ast
import operator
import re

import numpy as np
import onnx
import onnxruntime

from cart_engine import Coded

_TYPES = {str: "TEXT", bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE PRECISION"}


def cells(column):
    if isinstance(column, Coded):
        return [None if code < 0 else column.levels[code] for code in column.codes]
    return [None if value != value else value for value in column.tolist()]


def _sql_type(column):
    if isinstance(column, Coded):
        return _TYPES[type(column.levels[0])]
    return {"datetime64[D]": "DATE", "datetime64[us]": "TIMESTAMP"}.get(str(column.dtype), "DOUBLE PRECISION")


class Database:
    def __init__(self, connection, name):
        self.name, self._connection = name, connection

    def load(self, X):
        self.create({name: (_sql_type(column), cells(column)) for name, column in X.items()})

    def create(self, columns):
        """Fill the table export_rows from {name: (type, values)}."""
        self._connection.rollback()
        cursor = self._connection.cursor()
        declared = ", ".join('"{}" {}'.format(name.replace('"', '""'), kind) for name, (kind, _) in columns.items())
        cursor.execute("DROP TABLE IF EXISTS export_rows")
        cursor.execute(f"CREATE TEMPORARY TABLE export_rows (place INTEGER, {declared})")
        marks = ", ".join(["?" if self.name == "sqlite" else "%s"] * (len(columns) + 1))
        rows = zip(*(values for _, values in columns.values()), strict=True)
        rows = [(i, *(str(cell) if hasattr(cell, "year") else cell for cell in row)) for i, row in enumerate(rows)]
        cursor.executemany(f"INSERT INTO export_rows VALUES ({marks})", rows)

    def select(self, expression):
        cursor = self._connection.cursor()
        cursor.execute(f"SELECT {expression} FROM export_rows ORDER BY place")
        return [row[0] for row in cursor.fetchall()]


def run_onnx(content, X):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options)
    return session.run(None, {port.name: _tensor(X[port.name]) for port in session.get_inputs()})


def _tensor(column):
    if isinstance(column, Coded):
        return np.array(["" if cell is None else str(cell) for cell in cells(column)], object)
    return (column - np.datetime64(0, "s")) / np.timedelta64(1, "s") if column.dtype.kind == "M" else column


_WORD = r'"(?:[^"\\]|\\.)*"|[^,"{}]+?'
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def unquoted(word):
    return ast.literal_eval(word) if word.startswith('"') else word


def spelled(label):
    return label if isinstance(label, str) else f"{label:g}" if isinstance(label, float) else str(label)


def parse_condition(text):
    """Return a test of a row, from nothing but a condition's words."""
    if ", but was routed as " in text:
        return lambda row: False
    if match := re.fullmatch(rf"(.+) or (({_WORD}) is missing)", text):
        one, other = parse_condition(match[1]), parse_condition(match[2])
        return lambda row: one(row) or other(row)
    if match := re.fullmatch(rf"({_WORD}) is (missing|present)", text):
        return lambda row: (row[unquoted(match[1])] is None) == (match[2] == "missing")
    if match := re.fullmatch(rf"({_WORD}) (?:= (.+)|in \{{(.+)\}})", text):
        name = unquoted(match[1])
        levels = {unquoted(word) for word in re.findall(rf"({_WORD})(?:, |$)", match[2] or match[3])}
        return lambda row: row[name] is not None and spelled(row[name]) in levels
    low, low_sign, name, sign, bound = re.fullmatch(rf"(?:(\S+) (<=?) )?({_WORD}) ([<>]=?) (\S+)", text).groups()

    def holds(row):
        if (value := row[unquoted(name)]) is None:
            return False
        read = np.datetime64 if hasattr(value, "year") else float
        return _COMPARE[sign](read(value), read(bound)) and (not low or _COMPARE[low_sign](read(low), read(value)))

    return holds


def follow_rules(text, X, features):
    """Return each row's answer as words, and how many rows met a rule rather than needing the forks."""
    rules, forks, if_empty = {}, {}, re.search(r"no value at all gets the root's answer, (.+)", text)
    for block in text.split("\n\n"):
        head, *lines = block.splitlines()
        if match := re.match(r"Node (\d+):", head):
            tests = [line[7:] for line in lines if line.startswith(("  IF ", "  AND ")) and line[7:] != "any row"]
            [answer] = [unquoted(line[7:]) for line in lines if line.startswith("  THEN ")]
            rules[match[1]] = list(map(parse_condition, tests)), answer
        elif match := re.match(r"Fork at node (\d+)", head):
            moves = [re.fullmatch(r"  to node (\d+) (?:if (.+?)(?: \(surrogate.*)?|otherwise)", line) for line in lines]
            forks[match[1]] = [(move[1], move[2] and parse_condition(move[2])) for move in moves]
    answers, n_met = [], 0
    for values in zip(*map(cells, X.values()), strict=True):
        row, node = dict(zip(X, values, strict=True)), "0"
        row |= {each.name: None for each in features if each.levels and row[each.name] not in each.levels}
        if if_empty and all(value is None for value in row.values()):
            answers.append(unquoted(if_empty[1]))
            continue
        while node in forks:
            node = next(to for to, test in forks[node] if test is None or test(row))
        met = [leaf for leaf, (tests, _) in rules.items() if all(test(row) for test in tests)]
        assert met in ([], [node])
        n_met += len(met)
        answers.append(rules[node][1])
    return answers, n_met
