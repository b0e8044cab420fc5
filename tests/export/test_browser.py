"""The drawing as a real browser lays it out."""

import json
import os
import re
import subprocess

import pytest

from cart_engine.export import to_svg
from tests.export.samples import c45, hostile, trained
from tests.harness import CHROMIUM

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
MEASURE = """
const box = element => element.getBoundingClientRect();
const inside = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const all = selector => [...document.querySelectorAll(selector)];
const parts = all('.card, .branch text').map(box);
document.title = JSON.stringify({
  cards: all('.card').length,
  spilling: all('.node > text').filter(t => !inside(box(t), box(t.parentNode.querySelector('.card')))).length,
  clipped: all('text, .card').filter(t => !inside(box(t), box(t.closest('svg')))).length,
  colliding: parts.filter((a, i) => parts.slice(0, i).some(b => meet(a, b))).length,
  inks: [...new Set(all('text').map(t => getComputedStyle(t).fill))],
});
"""


def test_text_fits_and_follows_the_page_under_a_strict_policy(tmp_path):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    models = [trained("text classes"), trained("regression"), trained("id3"), c45(), hostile()[0]]
    drawings = "".join(to_svg(model.subtree(step=0), max_depth=4, embedded=True) for model in models)
    policy = "default-src 'none'; script-src 'nonce-own'; style-src 'nonce-own'"
    (page := tmp_path / "page.html").write_text(
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<style nonce="own">body {{ color: #eee }}</style>{drawings}<script nonce="own">{MEASURE}</script>',
        encoding="utf-8",
    )
    flags = [*FLAGS.split(), "--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    done = subprocess.run([CHROMIUM, *flags, "--dump-dom", page.as_uri()], capture_output=True, check=True, timeout=120)
    assert json.loads(re.search(rb"<title>(\{.*?\})</title>", done.stdout)[1]) == {
        "cards": sum(len(model.subtree(step=0).nodes(max_depth=4)) for model in models),
        "spilling": 0,
        "clipped": 0,
        "colliding": 0,
        "inks": ["rgb(238, 238, 238)"],
    }
