"""Calls a service with tritonclient and kserve, and prints what they got. It runs in an environment of their own.

python clients.py URL KEY MODEL < columns.json
"""

import asyncio
import json
import sys

import numpy as np
import tritonclient.http as triton
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from tritonclient.utils import InferenceServerException

url, key, model = sys.argv[1:]
columns = json.load(sys.stdin)
headers = {"Authorization": f"Bearer {key}"}
client = triton.InferenceServerClient(url.removeprefix("http://"))
metadata = client.get_model_metadata(model, headers=headers)


def inputs(kind, binary):
    """Build the tensors that the model's metadata asks for."""
    for about in metadata["inputs"]:
        values = columns[about["name"]]
        is_text = about["datatype"] == "BYTES"
        array = np.array([value or "" for value in values], object) if is_text else np.array(values, np.float64)
        tensor = kind(about["name"], [len(values)], about["datatype"])
        tensor.set_data_from_numpy(array, binary_data=binary)
        yield tensor


def plain(labels, probabilities):
    labels = [label.decode() if isinstance(label, bytes) else label for label in labels.tolist()]
    return {"predictions": labels, "probabilities": probabilities.tolist()}


def with_triton(binary, **options):
    outputs = None if binary else [triton.InferRequestedOutput(about["name"], False) for about in metadata["outputs"]]
    result = client.infer(
        model, list(inputs(triton.InferInput, binary)), outputs=outputs, headers={**headers}, **options
    )
    assert result.get_response()["id"] == options.get("request_id", result.get_response()["id"])
    return plain(result.as_numpy("predict"), result.as_numpy("predict_proba"))


async def with_kserve(binary, parameters=None):
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as kserve:
        assert await kserve.is_server_live(url) and await kserve.is_server_ready(url)
        assert await kserve.is_model_ready(url, model, headers)
        request = InferRequest(model, list(inputs(InferInput, binary)), parameters=parameters)
        response = await kserve.infer(url, request, model, dict(headers))
    return plain(*(output.as_numpy() for output in response.outputs))


assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(model, "1", headers)
assert not client.is_model_ready(model, "9", headers)
assert "binary_tensor_data" in client.get_server_metadata(headers)["extensions"]
small = {"max_leaves": 2}
found = {
    "default": [
        with_triton(True, request_id="mine"),
        with_triton(False),
        with_triton(True, request_compression_algorithm="gzip", priority=1, timeout=10**7),
        asyncio.run(with_kserve(True)),
        asyncio.run(with_kserve(False)),
    ],
    "small": [with_triton(True, model_version="1", parameters=small), asyncio.run(with_kserve(True, small))],
}
try:
    with_triton(True, parameters={"alpah": 0.1})
except InferenceServerException as error:
    found["error"] = error.message()
json.dump(found, sys.stdout)
