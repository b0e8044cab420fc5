"""Damage sound inputs where their structure lets damage go deepest, and see that each is answered or refused.

python -m tests.tables.fuzzer [--count 100000] [--seed 0] [--keep FOLDER]

It feeds table files to the reader of training tables and to a version over HTTP, tensors to the v2 protocol,
artifacts to the loader, and bundles to an import. It runs on Linux, under a cap of 1 GB, and counts CPU time, its
helper's too.
"""

import argparse
import gzip
import hashlib
import json
import os
import random
import re
import resource
import struct
import sys
import time
import traceback
import warnings
from collections import Counter
from contextlib import closing, redirect_stdout, suppress
from datetime import time as clock
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import safetensors.numpy
from werkzeug.test import Client

import cart_engine
from cart_engine import InputError, Model
from cart_service.contract.files import PIECE
from cart_service.errors import TooLarge
from cart_service.limits import GB, MB, Limits
from cart_service.registry import steps
from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from cart_service.tables.formats import isolation
from tests.harness import InProcess, expect
from tests.tables import saving
from tests.tables.test_properties import random_table

MOST_SECONDS = 2
LIMITS = {"max_upload_bytes": 2 * MB, "max_json_bytes": 2 * MB}
EDGES = [0, 1, -1, 2, 127, 255, 256, 65_535, 2**20, 2**31 - 1, -(2**31), 2**32, 2**53 + 1, 2**63 - 1, -(2**63)]
WORDS = [
    *("", " ", '"', '""', "'", "\\", ",", ";", "\t", "\r", "\n", "\0", "\ufeff", "?", ".", "NA", "-", "%", "{", "}"),
    *("1e999", "-inf", "9" * 400, "0" * 30, "1.234", "1,234", "$5", "(5)", "true", "x0", "y", "Total", "Source: a b"),
    *("0000-00-00", "9999-12-31", "31/02/99", "Jan-55", "2024Q5", "25:61", "999999 days", "P1DT", "PT99999999M"),
    *("a" + "\u0301\u0316" * 3000, "\uff11", "²", "٣", "---", "```", "sep=;", "@data", "x" * 140_000, " " * 5000),
]
VALUES = [*EDGES, *WORDS[:45], None, True, 1.5, 1e308, [], [[]], [1, "a"], {}, {"a": 1}, 10**30]
OPTIONS = {
    "header": ["none", 1, 2, 3, 9999],
    "delimiter": [" ", "tab", ";", ":"],
    "decimal": [",", "."],
    "encoding": ["cp1250", "utf-16", "shift_jis", "utf-7"],
    "date_order": ["dmy"],
    "sheet": ["2", "data"],
    "missing": ["7"],
}


def damage_bytes(data, rng):
    """Lengths and offsets are the weak points of a binary format, and they gather at its two ends."""
    data = bytearray(data)
    for _ in range(rng.randrange(1, 4)):
        near = int(rng.expovariate(1 / 300)) % (len(data) + 1)
        at, size = rng.choice([rng.randrange(len(data) + 1), near, len(data) - near]), rng.choice([1, 2, 4, 8])
        match rng.randrange(8):
            case 0:
                del data[at : at + rng.choice([size, 40, len(data)])]
            case 1:
                data[at:at] = data[max(at - 8 * size, 0) : at]
            case 2 | 3:
                data[at : at + 1] = bytes([rng.randrange(256)])
            case _:
                at -= at % size
                data[at : at + size] = (rng.choice(EDGES) % 256**size).to_bytes(size, "little")
    return bytes(data)


def damage_text(data, rng):
    """Change whole cells, separators and lines."""
    tokens = re.split(rb'([,;\t\n "])', data)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, size = rng.randrange(len(tokens) if rng.random() < 0.9 else 20), rng.randrange(1, 30)
        at -= at % 2 if rng.random() < 0.8 else 0  # a cell, and not the separator after it
        match rng.randrange(10):
            case 0:
                del tokens[at : at + min(size, len(tokens) - 1)]
            case 1:
                tokens[at:at] = tokens[at : at + size] * rng.choice([1, 1, 50, 2000] if len(data) < MB // 100 else [1])
            case _:
                tokens[at : at + 1] = [rng.choice(WORDS).encode()]
        data = b"".join(tokens)[: 2 * MB]
    return data


def damage_xml(file, rng):
    """Change the numbers, attributes and elements inside a workbook, as damage to its zip fails the checksum."""
    parts = saving.parts_of(file)
    name = rng.choice([name for name in parts if name.endswith(".xml") for _ in range(9 if "sheet" in name else 1)])
    pattern, replace = rng.choice(
        [
            (rb"\d+", lambda text: str(rng.choice(EDGES)).encode()),
            (rb' [\w:-]+="[^"]*"', lambda text: b""),
            (rb'(?<==")[^"]*', lambda text: rng.choice([b"XFD1048576", b"A1:XFD1048576", b"e", b"s", b"d", b"9" * 7])),
            (rb"<(c|row|table:table-cell)\b.*?</\1>", lambda text: text * rng.choice([0, 2, 3000])),
            (rb"<table:table-(row|cell)", lambda text: text + rng.choice(REPEATS) % rng.choice(EDGES)),
            (rb"(?<=>)[^<]+", lambda text: rng.choice(WORDS).encode()),
        ]
    )
    if found := list(re.finditer(pattern, content := parts[name])):
        chosen = rng.choice(found)
        parts[name] = content[: chosen.start()] + replace(chosen[0]) + content[chosen.end() :]
    return saving.zipped(parts)


REPEATS = [
    b' table:number-%s-%s="%%d"' % (way, how) for way in (b"rows", b"columns") for how in (b"repeated", b"spanned")
]


def damage_json(value, rng):
    """Replace, drop or repeat one member, at any depth."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.12:
        return rng.choice(VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    match rng.randrange(12):
        case 0:
            del value[key]
        case 1 if isinstance(value, list):
            value += [value[key]] * rng.choice([1, 300])
        case _:
            value[key] = damage_json(value[key], rng)
    return value


def damage_artifact(artifact, rng):
    """Keep the container sound, and change its description or one of its arrays."""
    arrays = {name: array.copy() for name, array in safetensors.numpy.load(artifact).items()}
    ((key, description),) = json.loads(artifact[8 : 8 + struct.unpack_from("<Q", artifact)[0]])["__metadata__"].items()
    array = arrays[name := rng.choice(sorted(arrays))]
    match rng.randrange(8):
        case 0:
            return damage_bytes(artifact, rng)
        case 1 | 2:
            description = json.dumps(damage_json(json.loads(description), rng))
        case 3:
            arrays[name] = rng.choice([array[:-1], np.tile(array, 2), array[None], array.astype(rng.choice("bqfB?"))])
        case _ if array.size:
            numbers = [*EDGES, *range(-2, 30), *[np.nan, np.inf, 1e308, 5e-324, 0.5] * (array.dtype.kind == "f")]
            array.flat[rng.randrange(array.size)] = np.array(rng.choice(numbers)).astype(array.dtype)
    return safetensors.numpy.save(
        {name: np.ascontiguousarray(each) for name, each in arrays.items()}, {key: description}
    )


class Targets:
    """Each method makes one input, and returns it with the call that tries it. The call says if it was accepted."""

    def __init__(self, service, rng):
        self.rng, self.http = rng, Client(service.app)
        self.columns = columns = random_table(random.Random(0), 12) | {"y": list("ab" * 6)}
        columns |= {"wait": [timedelta(hours=7 * row) for row in range(12)], "at": list(map(clock, range(12)))}
        expect(service.api.upload("/models/m/versions?wait=120", saving.as_csv(columns), target="y"), 201)
        texts = {name: [None if each is None else str(each) for each in columns[name]] for name in ("wait", "owner")}
        frame = pd.DataFrame(columns).assign(month=pd.period_range("2020", periods=12, freq="M"))
        self.texts = [
            *(save(columns) for save in (saving.as_csv, saving.as_european_csv, saving.as_aligned, saving.as_arff)),
            *(saving.as_json_lines(columns), saving.as_csv(columns, delimiter=" ", quoting=2)),
            b"Loans\n\n" + saving.as_csv(columns) * 2 + b"\nSource: the bank\n",
        ]
        self.workbooks = [saving.as_xlsx(columns), saving.as_ods(columns, [(1, 3, 2, 3)])]
        self.binaries = [
            *(saving.as_parquet(columns, compression="none"), frame.astype({"town": "category"}).to_parquet()),
            *(saving.as_arrow(columns, rows=5), saving.as_arrow(pa.table(frame.astype({"town": "category"})))),
            *(saving.as_arrow(columns, pa.ipc.new_file, "lz4"), saving.as_xls(columns), self.workbooks[0]),
            *(saving.as_statistics(columns | texts, suffix) for suffix in ("sav", "dta", "xport")),
            *(gzip.compress(self.texts[0]), saving.zipped({"t.csv": self.texts[0]})),
            self.texts[0].decode().encode("utf-16"),
        ]
        first = self._post("/api/v1/models/m/predict", PIECE + b'{"more": true}\n' + self.texts[0], Accept=ARROW)
        self.state = json.loads(pa.ipc.open_stream(first.data).schema.metadata[b"piece"])
        self.exported = service.api.get("/models/m/versions/1/export?format=bundle").content
        read = saving.train(saving.as_csv(random_table(random.Random(1), 80) | {"y": list("abc" * 27)[:80]}))
        self.artifacts = [
            cart_engine.fit(read.X, y, threads=1, cv_folds=2, **settings).to_bytes()
            for y, settings in [(read.y, {}), (read.y, {"algorithm": "c45"}), (np.arange(80) / 7, FOREST)]
        ]

    def text(self):
        data = damage_text(self.rng.choice(self.texts), self.rng)
        return self._file(damage_bytes(data, self.rng) if self.rng.random() < 0.1 else data)

    def workbook(self):
        return self._file(damage_xml(self.rng.choice(self.workbooks), self.rng))

    def binary(self):
        return self._file(damage_bytes(self.rng.choice(self.binaries), self.rng))

    def document(self):
        body = json.loads(self.rng.choice([saving.as_json, saving.as_json_rows])(self.columns))
        data = json.dumps(damage_json(body, self.rng)).encode()
        if self.rng.random() < 0.5:
            return self._file(data)
        return data, lambda: self._is_accepted(self._post("/api/v1/models/m/predict", data, "application/json"))

    def piece(self):
        state = json.dumps(damage_json(self.state, self.rng)).encode()
        data = PIECE + state + b"\n" + self.texts[0].split(b"\n", 1)[1]
        return data, lambda: self._is_accepted(self._post("/api/v1/models/m/predict", data, Accept=ARROW))

    def tensors(self):
        rng, inputs, raw = self.rng, [], b""
        copies = rng.choice([1, 1, 12])
        for name, values in self.columns.items():
            values, is_number = values * copies, name in ("amount", "ratio", "count")
            tensor = {"name": name, "datatype": "FP32" if is_number else "BYTES", "shape": [len(values)]}
            texts = ["" if value is None else str(value) for value in values]
            if rng.random() < 0.5:
                inputs.append(tensor | {"data": values if is_number else texts})
                continue
            packed = [struct.pack("<I", len(text.encode())) + text.encode() for text in texts]
            raw += (content := np.array(values, "f4").tobytes() if is_number else b"".join(packed))
            inputs.append(tensor | {"parameters": {"binary_data_size": len(content)}})
        body = {"id": "r", "inputs": inputs, "parameters": {"step": 0}, "outputs": [{"name": "predict"}]}
        if rng.random() < 0.3:
            raw = damage_bytes(raw, rng)
        else:
            body = damage_json(body, rng)
        data = (header := json.dumps(body).encode()) + raw
        said = {"Inference-Header-Content-Length": str(rng.choice([*[len(header)] * 200, *EDGES]))}
        return data, lambda: self._is_accepted(self._post("/v2/models/m/infer", data, **said))

    def artifact(self):
        data = damage_artifact(self.rng.choice(self.artifacts), self.rng)

        on_demand = self.rng.random() < 0.5

        def use():
            model = Model.on_demand(lambda size: data) if on_demand else Model.from_bytes(data)
            rows = np.random.default_rng(0).choice([0, 1, 2, 900.5, np.nan], (9, len(model.features)))
            for subtree in (model.subtree(), model.subtree(step=0)):
                subtree.answers(subtree.values(rows)), subtree.nodes(), subtree.importances()
            return True

        return data, use

    def bundle(self):
        """Mostly keep the checksums right, as someone who edits a bundle would."""
        rng, (_, text, artifact) = self.rng, self.exported.split(b"\n", 2)
        manifest = json.loads(text)
        if (chance := rng.random()) < 0.3:
            artifact = damage_artifact(artifact, rng)
            manifest["digest"] = hashlib.sha256(artifact).hexdigest()
            with suppress(Exception):  # the import meets whatever goes wrong here
                model = Model.from_bytes(artifact)
                manifest |= {"fingerprint": model.fingerprint, "steps_digest": steps.digest(model.steps.columns)}
        elif chance < 0.7:
            part = rng.choice(["readings", "readings", "requested_settings"])
            manifest[part] = damage_json(manifest[part], rng)
        elif chance < 0.9:
            manifest = damage_json(manifest, rng)
        data = saving.as_bundle(manifest, artifact)
        data = damage_bytes(data, rng) if chance >= 0.9 else data

        def use():
            if not self._is_accepted(self._post("/api/v1/models/imported/import", data)):
                return False
            version = "/models/imported/versions/latest"
            for action in ("predict", "evaluate"):
                self._is_accepted(self._post(f"/api/v1{version}/{action}", self.texts[0]))
            return self._is_accepted(self.http.get(f"{version}/record", **LOCAL))

        return data, use

    def _file(self, data):
        rng = self.rng
        options = {name: rng.choice(values) for name, values in OPTIONS.items() if rng.random() < 0.04}
        if rng.random() < 0.5:
            query = options | rng.choice([{}, {}, {"id": rng.choice(list(self.columns))}, {"strict": "true"}])
            accept = rng.choice(["application/json", "text/csv", ARROW])
            return data, lambda: self._is_accepted(
                self._post("/api/v1/models/m/predict", data, query=query, Accept=accept)
            )

        def train():
            read = saving.train(data, limits=Limits(**LIMITS), **options)
            return bool(cart_engine.Training(read.X, read.y, **read.settings))

        return data, train

    def _post(self, path, data, content_type="application/octet-stream", query=None, **headers):
        return self.http.post(path, data=data, content_type=content_type, query_string=query, headers=headers, **LOCAL)

    def _is_accepted(self, response):
        assert response.status_code < 500, f"status {response.status_code}"
        return response.status_code in (200, 201)


ARROW = "application/vnd.apache.arrow.stream"
LOCAL = {"base_url": "http://127.0.0.1", "environ_base": {"REMOTE_ADDR": "127.0.0.1"}}
FOREST = {"algorithm": "forest", "n_trees": 3, "max_surrogates": 2}
SHARES = {
    "text": 30,
    "workbook": 8,
    "binary": 17,
    "document": 10,
    "piece": 3,
    "tensors": 16,
    "artifact": 16,
    "bundle": 5,
}


def cpu_seconds():
    helpers = (Path(f"/proc/{each.process.pid}/stat").read_text() for each in isolation._idle[os.getpid()])
    ticks = sum(int(field) for stat in helpers for field in stat.rpartition(")")[2].split()[11:13])
    return time.process_time() + sum(os.times()[2:4]) + ticks / os.sysconf("SC_CLK_TCK")


def fuzz(count, seed, keep=None):
    """Return how many inputs of each kind were accepted and refused, the longest time, and the faults."""
    outcomes, longest, faults = Counter(), 0.0, []
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        with closing(Database(url := f"sqlite:///{folder}/registry.db")) as db:
            migrate(db)
        with closing(InProcess(url, **LIMITS)) as service:
            targets = Targets(service, rng := random.Random())
        with closing(InProcess(url, worker=False, **LIMITS)) as service:  # a worker's polling would count as time
            targets.http = Client(service.app)
            for number in range(count):
                rng.seed(f"{seed} {number}")
                (kind,) = rng.choices(list(SHARES), list(SHARES.values()))
                (data, attempt), start, fault = getattr(targets, kind)(), cpu_seconds(), None
                try:
                    outcomes[kind, attempt()] += 1
                except (InputError, TooLarge):
                    outcomes[kind, False] += 1
                except Exception:
                    fault = traceback.format_exc(-3)
                longest = max(longest, seconds := cpu_seconds() - start)
                if keep and (fault or seconds > MOST_SECONDS):
                    Path(keep, f"{seed}-{number}.{kind}").write_bytes(data)
                    print(f"Input {number} ({kind}), {seconds:.1f} s: {fault}", file=sys.__stdout__, flush=True)
                if fault:
                    faults.append(f"Input {number} ({kind}): {fault}")
    return outcomes, longest, faults


def main():
    parser = argparse.ArgumentParser(description="Fuzz the table readers, the v2 tensors, artifacts and bundles.")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path(), help="where to write the inputs that show a fault")
    arguments = parser.parse_args()
    pa.set_memory_pool(pa.system_memory_pool())  # the others reserve more than the cap
    resource.setrlimit(resource.RLIMIT_DATA, (GB, GB))
    with Path(os.devnull).open("w") as log, redirect_stdout(log):
        outcomes, longest, faults = fuzz(arguments.count, arguments.seed, arguments.keep)
    for kind in SHARES:
        print(f"{kind:10}{outcomes[kind, True]:8,} accepted{outcomes[kind, False]:8,} refused")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{len(faults)} faults. The longest input took {longest:.2f} s, and the peak memory was {peak} MB.")
    return bool(faults) or longest > MOST_SECONDS


if __name__ == "__main__":
    sys.exit(main())
