"""The protocol's routes: health, metadata and inference."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import orjson
from flask import Blueprint, Response
from marshmallow import fields

import cart_engine
from cart_engine import InputError, did_you_mean
from cart_service import tables
from cart_service.contract.settings import PRODUCTION
from cart_service.http.api import bodies
from cart_service.http.api.resource import View, guarded
from cart_service.http.api.schemas import Routing, SubtreeChoice
from cart_service.http.api.validation import load
from cart_service.http.call import JSON_OPTIONS, Call, json_response
from cart_service.http.guard import Access, RouteScope
from cart_service.http.kserve import tensors
from cart_service.http.kserve.tensors import Tensor, parameters_of
from cart_service.limits import enforce
from cart_service.prediction import answering, routing
from cart_service.registry import policies, versions
from cart_service.runtime import choosing

routes = Blueprint("inference", __name__, url_prefix="/v2")

MODEL = "/models/<name>", "/models/<name>/versions/<ref>"
JSON_LENGTH = "Inference-Header-Content-Length"
PREDICT, PREDICT_PROBA = "predict", "predict_proba"
# What clients add for other servers. Any other unknown parameter may be a misspelt selector, and is refused.
PASSED_OVER = re.compile(r"binary_data_output|content_type|headers|priority|timeout|(sequence|triton)_\w+")
LONGEST_KEPT_OPTIONS = 200  # bytes of JSON
TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN', re.DOTALL)


class Options(SubtreeChoice, Routing):
    strict = fields.Boolean(load_default=False)


OPTIONS = Options()


def _route(method: str, role: Access, *paths: str, scope: RouteScope | None = None) -> Callable[[View], View]:
    def register(view: View) -> View:
        serve = guarded(view, role, scope, shortcut=True)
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


@_route("GET", "predict", "", scope="nothing")
def server_metadata(call: Call) -> dict[str, Any]:
    return {"name": "cart-service", "version": cart_engine.__version__, "extensions": ["binary_tensor_data"]}


@_route("GET", "predict", *(f"{path}/ready" for path in MODEL))
def model_ready(call: Call, name: str, ref: str = PRODUCTION) -> dict[str, Any]:
    choosing.choose(call.runtime, name, ref, {}, to_predict=True)
    return {"name": name, "ready": True}


@_route("GET", "predict", *MODEL)
def model_metadata(call: Call, name: str, ref: str = PRODUCTION) -> dict[str, Any]:
    model = choosing.choose(call.runtime, name, ref, {}).loaded.model
    outputs = [{"name": PREDICT, "datatype": tensors.datatype_of(model.classes), "shape": [-1]}]
    inputs = {feature.name: "FP64" if feature.type == "numeric" else tensors.BYTES for feature in model.features}
    if (policy := policies.of(call.runtime.db, name)).record and policy.id:
        inputs.setdefault(policy.id, tensors.BYTES)
    if model.classes:
        outputs.append({"name": PREDICT_PROBA, "datatype": "FP64", "shape": [-1, len(model.classes)]})
    return {
        "name": name,
        "versions": [str(number) for number in versions.numbers_in_use(call.runtime.db, name)],
        "platform": "cart",
        "inputs": [{"name": column, "datatype": datatype, "shape": [-1]} for column, datatype in inputs.items()],
        "outputs": outputs,
        "parameters": {"classes": orjson.dumps(model.classes).decode()},
    }


@_route("POST", "predict", *(f"{path}/infer" for path in MODEL))
def infer(call: Call, name: str, ref: str = PRODUCTION) -> Response:
    runtime, (request, binary) = call.runtime, _read_body(call)
    if call.query_string or not OPTIONS.fields.keys().isdisjoint(request):
        raise InputError(
            "Give a subtree's selector, `threshold`, `route` and `strict` in the body's `parameters`, with no query."
        )
    parameters = parameters_of(request)
    options = _options({key: parameters[key] for key in parameters if not PASSED_OVER.fullmatch(key)})
    served = call.served = routing.serve(runtime, name, ref, options, call.retry_key)
    available = [PREDICT, PREDICT_PROBA] if served.classes else [PREDICT]
    wanted = _wanted(request.get("outputs"), available, bool(parameters.get("binary_data_output")))
    inputs = tensors.read(request.get("inputs"), binary, runtime.limits)
    advertised = (served.champion or served.loaded).model.features  # a matrix has its columns in the metadata's order
    rows = tensors.as_rows(inputs, [feature.name for feature in advertised], runtime.limits)
    question = answering.Question(call.id, call.actor, rows, options["strict"], retry_key=call.retry_key)
    if question.retry_key is not None:
        question.asked = f"{call.path} {sorted(options.items())}"
    with answering.answer(runtime, served, question) as answer:
        call.id, served, version = answer.request_id, answer.served, answer.served.loaded.version
        outputs = {
            PREDICT: Tensor(PREDICT, tensors.datatype_of(served.classes), [len(answer.values)], answer.predictions),
            PREDICT_PROBA: Tensor(PREDICT_PROBA, "FP64", list(answer.values.shape), answer.values.ravel()),
        }
    tail: list[bytes] = []
    content = {
        "model_name": version.model,
        "model_version": str(version.version),
        "id": request.get("id") or call.id,
        "parameters": {  # the protocol allows no list or object here
            "digest": version.digest,
            "step": served.choice.step,
            "chosen_by": served.choice.chosen_by,
            "warnings": orjson.dumps(answer.warnings).decode(),
            **({} if served.choice.threshold is None else {"threshold": served.choice.threshold}),
            **({"side": served.side} if served.side else {}),
        },
        "outputs": [tensors.write(outputs[name], tail if in_binary else None) for name, in_binary in wanted.items()],
    }
    if not tail:
        return json_response(content)
    head = orjson.dumps(content, option=JSON_OPTIONS)
    headers = {JSON_LENGTH: str(len(head))}
    return Response(b"".join([head, *tail]), headers=headers, content_type="application/octet-stream")


def _read_body(call: Call) -> tuple[dict[str, Any], memoryview]:
    """Return the request's JSON, and the binary tensors behind it."""
    limits, length = call.runtime.limits, call.headers.get(JSON_LENGTH)
    body = bodies.whole(call, "max_json_bytes" if length is None else "max_upload_bytes")
    if length is not None and not (re.fullmatch(r"[0-9]{1,12}", length) and int(length) <= len(body)):
        raise InputError(f"{JSON_LENGTH} must be the number of bytes of JSON that the body starts with.")
    enforce(limits, "max_json_bytes", int(length or 0), "The JSON has {} bytes")
    text = body if length is None else body[: int(length)]
    binary = memoryview(body)[len(text) :]
    if b"NaN" in text:  # tritonclient writes a missing value so, though JSON has no such word
        text = TEXT_OR_NAN.sub(lambda found: found[1] or b"null", text)
    return tables.parse_json(text, limits), binary


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """marshmallow sees each distinct set of parameters once, if it is short enough to keep."""
    if isinstance(route := given.get("route"), str):  # it may differ in each request
        return _options({name: given[name] for name in given if name != "route"}) | {"route": route}
    text = orjson.dumps(given)
    return _kept_options(text) if len(text) <= LONGEST_KEPT_OPTIONS else load(OPTIONS, given, "parameter")


@lru_cache(maxsize=256)
def _kept_options(text: bytes) -> dict[str, Any]:
    return load(OPTIONS, orjson.loads(text), "parameter")


def _wanted(outputs: Any, available: list[str], in_binary: bool) -> dict[str, bool]:
    """Return the outputs to send, and for each whether in binary."""
    if not outputs:
        return dict.fromkeys(available, in_binary)
    if not isinstance(outputs, list) or not all(isinstance(output, dict) for output in outputs):
        raise InputError("`outputs` must be a list of objects, each with a name.")
    for output in outputs:
        if (name := output.get("name")) not in available:
            hint = did_you_mean(str(name)[:100], available) or f" It has {' and '.join(available)}."
            raise InputError(f"The model has no output {name!r:.100}.{hint}")
        if parameters_of(output).get("classification"):
            raise InputError(f"The classification extension is not served. Ask for {' and '.join(available)}.")
    return {output["name"]: bool(parameters_of(output).get("binary_data", in_binary)) for output in outputs}
