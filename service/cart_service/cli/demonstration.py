"""`cart serve --demo`: trains on the bundled table once, and shows what to try."""

import json
from dataclasses import asdict

import click

from cart_service.cli.views.steps import pruning_table
from cart_service.config import Config
from cart_service.demo import MODEL, PENGUINS, ROW, SETTINGS
from cart_service.prediction import inspecting
from cart_service.prediction.rows import Rows
from cart_service.registry import keys
from cart_service.runtime import choosing
from cart_service.runtime.process import Runtime
from cart_service.training import submitting


def show(config: Config, url: str) -> None:
    runtime = Runtime(config)
    with PENGUINS.open("rb") as file:
        # The key makes a later start find this job, instead of training again.
        job = submitting.train(
            runtime, MODEL, submitting.upload(runtime, file, PENGUINS.name), SETTINGS, "cli:demo", "demo"
        )
    job = submitting.wait(runtime, job, 120)
    if job.status != "succeeded":
        print(f"The demo's training is {job.status}. {job.error or 'Is a worker running?'}", flush=True)
        return
    served = choosing.choose(runtime, MODEL, str(job.version), {})
    batch = Rows({"rows": [ROW]}, runtime.limits).encode(served.loaded)
    (species,) = served.subtree.answers(served.subtree.values(batch.matrix))
    version = f"{url}/api/v1/models/{MODEL}/versions/{job.version}"
    is_open = config.open_to_local_callers and not keys.ever_existed(runtime.db)
    curl = "curl" if is_open else 'curl -H "Authorization: Bearer $CART_API_KEY"'
    lines = (
        "\nThe pruning sequence of a tree for the Palmer penguins (CC0: Gorman, Horst and Hill):\n",
        *pruning_table(asdict(inspecting.sequence(runtime, MODEL, str(job.version)))),
        f"\nStep {served.choice.step} takes a {ROW['body_mass_g']} g penguin from {ROW['island']} for a {species}.",
        "Ask the best tree with at most 3 leaves:\n",
        f"  {curl} '{version}/predict?max_leaves=3' \\\n    -d '{json.dumps({'rows': [ROW]})}'\n",
        f"Pages     {url}/\nAPI docs  {url}/docs\nSteps     {version}/steps",
    )
    click.echo("\n".join(lines))
