"""The protocol's routes: health, metadata and inference."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import orjson
from flask import Blueprint, Response
from marshmallow import fields

import cart_engine
from cart_engine import InputError, did_you_mean
from cart_service import serving, tables
from cart_service.api import bodies
from cart_service.api.schemas import Selection, selector_in
from cart_service.api.validation import load
from cart_service.common.settings import PRODUCTION
from cart_service.errors import UnsupportedType
from cart_service.inference import tensors
from cart_service.inference.tensors import Tensor, parameters_of
from cart_service.limits import Limits, enforce
from cart_service.registry import versions
from cart_service.web.call import JSON_OPTIONS, Call, json_response
from cart_service.web.views import View, guarded

routes = Blueprint("inference", __name__, url_prefix="/v2")

MODEL = "/models/<name>", "/models/<name>/versions/<ref>"
JSON_LENGTH = "Inference-Header-Content-Length"
PREDICT, PREDICT_PROBA = "predict", "predict_proba"
# What clients add for other servers. Any other unknown parameter may be a misspelt selector, and is refused.
PASSED_OVER = re.compile(r"binary_data_output|content_type|headers|priority|timeout|(sequence|triton)_\w+")
TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.DOTALL)


class Options(Selection):
    strict = fields.Boolean(load_default=False)


OPTIONS = Options()


def _route(method: str, role: Literal["public", "predict"], *paths: str) -> Callable[[View], View]:
    def register(view: View) -> View:
        serve = guarded(view, role, shortcut=True)
        for path in paths:
            routes.add_url_rule(path, view.__name__, serve, methods=[method])
        return view

    return register


@_route("GET", "public", "/health/live")
def live(call: Call) -> dict[str, Any]:
    return {"live": True}


@_route("GET", "public", "/health/ready")
def ready(call: Call) -> dict[str, Any]:
    call.runtime.check_ready()
    return {"ready": True}


@_route("GET", "predict", "")
def server_metadata(call: Call) -> dict[str, Any]:
    return {"name": "cart-service", "version": cart_engine.__version__, "extensions": ["binary_tensor_data"]}


@_route("GET", "predict", *(f"{path}/ready" for path in MODEL))
def model_ready(call: Call, name: str, ref: str = PRODUCTION) -> dict[str, Any]:
    serving.choose(call.runtime, name, ref, {}, to_predict=True)
    return {"name": name, "ready": True}


@_route("GET", "predict", *MODEL)
def model_metadata(call: Call, name: str, ref: str = PRODUCTION) -> dict[str, Any]:
    model = serving.choose(call.runtime, name, ref, {}).loaded.model
    outputs = [{"name": PREDICT, "datatype": tensors.datatype_of(model.classes), "shape": [-1]}]
    if model.classes:
        outputs.append({"name": PREDICT_PROBA, "datatype": "FP64", "shape": [-1, len(model.classes)]})
    return {
        "name": name,
        "versions": [str(number) for number in versions.numbers_in_use(call.runtime.db, name)],
        "platform": "cart",
        "inputs": [
            {"name": feature.name, "datatype": "FP64" if feature.type == "numeric" else tensors.BYTES, "shape": [-1]}
            for feature in model.features
        ],
        "outputs": outputs,
        "parameters": {"classes": orjson.dumps(model.classes).decode()},
    }


@_route("POST", "predict", *(f"{path}/infer" for path in MODEL))
def infer(call: Call, name: str, ref: str = PRODUCTION) -> Response:
    runtime, (request, binary) = call.runtime, _read_body(call)
    if call.query_string or not OPTIONS.fields.keys().isdisjoint(request):
        raise InputError("Give a subtree's selector, and `strict`, in the body's `parameters`, and send no query.")
    parameters = parameters_of(request)
    options = _options(orjson.dumps({key: parameters[key] for key in parameters if not PASSED_OVER.fullmatch(key)}))
    served = call.served = serving.choose(runtime, name, ref, selector_in(options), to_predict=True)
    model, version = served.loaded.model, served.loaded.version
    available = [PREDICT, PREDICT_PROBA] if model.classes else [PREDICT]
    wanted = _wanted(request.get("outputs"), available, bool(parameters.get("binary_data_output")))
    inputs = tensors.read(request.get("inputs"), binary, runtime.limits)
    rows = tensors.as_rows(inputs, [feature.name for feature in model.features], runtime.limits)
    values, warnings = serving.predict(served, rows, options["strict"])

    outputs = {
        PREDICT: Tensor(PREDICT, tensors.datatype_of(model.classes), [len(values)], served.subtree.answers(values)),
        PREDICT_PROBA: Tensor(PREDICT_PROBA, "FP64", list(values.shape), values.ravel()),
    }
    tail: list[bytes] = []
    answer = {
        "model_name": version.model,
        "model_version": str(version.version),
        "id": request.get("id") or call.id,
        "parameters": {  # the protocol allows no list or object here
            "digest": version.digest,
            "step": served.choice.step,
            "chosen_by": served.choice.chosen_by,
            "warnings": orjson.dumps(warnings).decode(),
        },
        "outputs": [tensors.write(outputs[name], tail if in_binary else None) for name, in_binary in wanted.items()],
    }
    serving.note_answer(runtime, "prediction", call.id, call.actor, served, len(values), warnings)
    if not tail:
        return json_response(answer)
    head = orjson.dumps(answer, option=JSON_OPTIONS)
    headers = {JSON_LENGTH: str(len(head))}
    return Response(b"".join([head, *tail]), headers=headers, content_type="application/octet-stream")


def _read_body(call: Call) -> tuple[dict[str, Any], memoryview]:
    """Return the request's JSON, and the binary tensors behind it."""
    limits, length = call.runtime.limits, call.headers.get(JSON_LENGTH)
    limit = "max_json_bytes" if length is None else "max_upload_bytes"
    body = b"".join(bodies.pieces(call, limit))
    if call.environ.get("HTTP_CONTENT_ENCODING", "identity") != "identity":
        body = _decompress(body, limits, limit)
    if length is not None and not (re.fullmatch(r"[0-9]{1,12}", length) and int(length) <= len(body)):
        raise InputError(f"{JSON_LENGTH} must be the number of bytes of JSON that the body starts with.")
    text = body if length is None else body[: int(length)]
    binary = memoryview(body)[len(text) :]
    if b"NaN" in text:  # tritonclient writes a gap so, though JSON has no such word
        text = TEXT_OR_NAN.sub(lambda found: found[1] or b"null", text)
    return tables.parse_json(text, limits), binary


def _decompress(packed: bytes, limits: Limits, limit: str) -> bytes:
    stream = zlib.decompressobj(32 + zlib.MAX_WBITS)  # gzip or deflate
    with suppress(zlib.error):
        body = stream.decompress(packed, getattr(limits, limit) + 1)
        enforce(limits, limit, len(body), "Unpacked, the body has at least {} bytes")
        if stream.eof:
            return body
    raise UnsupportedType("A compressed body must be gzip or deflate, and whole.")


@lru_cache(maxsize=256)
def _options(given: bytes) -> dict[str, Any]:
    """marshmallow sees each distinct set of parameters once. Only one that it accepts is kept."""
    return load(OPTIONS, orjson.loads(given), "parameter")


def _wanted(outputs: Any, available: list[str], in_binary: bool) -> dict[str, bool]:
    """Return the outputs to send, and for each whether in binary."""
    if not outputs:
        return dict.fromkeys(available, in_binary)
    if not isinstance(outputs, list) or not all(isinstance(output, dict) for output in outputs):
        raise InputError("`outputs` must be a list of objects, each with a name.")
    for output in outputs:
        if (name := output.get("name")) not in available:
            hint = did_you_mean(str(name), available) or f" It has {' and '.join(available)}."
            raise InputError(f"The model has no output {name!r}.{hint}")
        if parameters_of(output).get("classification"):
            raise InputError(f"The classification extension is not served. Ask for {' and '.join(available)}.")
    return {output["name"]: bool(parameters_of(output).get("binary_data", in_binary)) for output in outputs}
