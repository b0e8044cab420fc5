"""Proposals, and what they rest on."""

from cart_service.cli.views import registry, text
from cart_service.cli.views.comparison import comparison
from cart_service.cli.views.text import Json, Lines, word
from cart_service.contract.wording import moment


def listing(page: Json) -> Lines:
    def row(found: Json) -> tuple[str, ...]:
        who = f"{found['created_by']}: {found['reason']}"
        return str(found["id"]), found["status"], moment(found["created_at"]), _change(found), who

    titles = ">id", "status", "made (UTC)", "change", "who and why"
    return text.paged(page, "proposals", titles, map(row, page["proposals"]))


def unless_proposed(answer: Json, done: Lines) -> Lines:
    """Show the lines of a change that is done, or else its proposal."""
    if not (found := answer.get("proposal")):
        yield from done
        return
    yield from proposal(found)
    yield ""
    yield "Nothing has changed yet. A second person can read it, and then approve it:"
    yield f"  cart proposals {word(found['model'])} {found['id']}"
    yield f"  cart approve {word(found['model'])} {found['id']} --reason TEXT"


def proposal(found: Json) -> Lines:
    state = "has lapsed" if found["status"] == "lapsed" else f"is {found['status']}"
    yield text.heading(f"Proposal {found['id']} of {word(found['model'])} {state}")
    move, closer = found["move"] or {}, None if found["status"] == "lapsed" else found["closed_by"]
    caution = "The proposer allowed a change that the alias's callers must be ready for."
    facts = {
        "change": _change(found),
        "in place of": move.get("previous") and registry.target(move["previous"]),
        "caution": move.get("allow_incompatible") and caution,
        "proposed": text.stamp(found["created_at"], found["created_by"], found["reason"]),
        found["status"]: text.stamp(found["closed_at"], closer, found["closing_reason"]),
    }
    yield from text.facts(facts)


def with_evidence(found: Json) -> Lines:
    yield from proposal(found)
    titles = {"comparison": "Against what served", "challenger_comparison": "The challenger against its champion"}
    for member, title in titles.items():
        if found[member]:
            yield from ("", text.heading(title), *comparison(found[member]))
    if found["move"]:
        yield from ("", text.heading("Saved evaluations"))
        yield from registry.evaluations({"total": len(found["evaluations"]), "evaluations": found["evaluations"]})


def _change(found: Json) -> str:
    if found["move"] is None:
        return f"policy: {text.settings_text(found['policy'])}"
    return f"{found['alias']} {'back ' * (found['kind'] == 'rollback')}to {registry.destination(found['move'])}"
