"""Proposals, and what they rest on."""

from cart_service.cli.views import judging, registry, text
from cart_service.cli.views.text import Json, Lines, word
from cart_service.contract.wording import moment


def listing(page: Json) -> Lines:
    def row(found: Json) -> tuple[str, ...]:
        who = f"{found['created_by']}: {found['reason']}"
        return str(found["id"]), found["status"], moment(found["created_at"]), _change(found), who

    titles = ">id", "status", "made (UTC)", "change", "who and why"
    return registry.paged(page, "proposals", titles, map(row, page["proposals"]))


def proposed(answer: Json) -> Lines:
    """Show the answer to a change that turned out to need approval."""
    found = answer["proposal"]
    yield from proposal(found)
    yield ""
    yield "Nothing has changed yet. A second person can read it, and then approve it:"
    yield f"  cart proposals {word(found['model'])} {found['id']}"
    yield f"  cart approve {word(found['model'])} {found['id']} --reason TEXT"


def proposal(found: Json) -> Lines:
    state = "has lapsed" if found["status"] == "lapsed" else f"is {found['status']}"
    yield text.heading(f"Proposal {found['id']} of {word(found['model'])} {state}")
    facts = {"change": _change(found)}
    if (move := found["move"]) and move["previous"]:
        facts["in place of"] = registry.target(move["previous"])
    if move and move["allow_incompatible"]:
        facts["caution"] = "The proposer allowed a change that the alias's callers must be ready for."
    facts["proposed"] = f"{moment(found['created_at'])} UTC by {found['created_by']}: {found['reason']}"
    if found["closed_at"]:
        who = "" if found["status"] == "lapsed" else f" by {found['closed_by']}"
        facts[found["status"]] = f"{moment(found['closed_at'])} UTC{who}: {found['closing_reason']}"
    yield from text.facts(facts)


def with_evidence(found: Json) -> Lines:
    yield from proposal(found)
    titles = {"comparison": "Against what served", "challenger_comparison": "The challenger against its champion"}
    for member, title in titles.items():
        if found[member]:
            yield from ("", text.heading(title), *judging.comparison(found[member]))
    if found["move"]:
        yield from ("", text.heading("Saved evaluations"))
        yield from registry.evaluations({"total": len(found["evaluations"]), "evaluations": found["evaluations"]})


def _change(found: Json) -> str:
    if found["move"] is None:
        return f"policy: {text.settings_text(found['policy'])}"
    return f"{found['alias']} {'back ' * (found['kind'] == 'rollback')}to {registry.destination(found['move'])}"
