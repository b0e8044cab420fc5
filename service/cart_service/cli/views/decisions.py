"""A model's policy, its recorded decisions and their outcomes."""

from cart_engine.wording import counted
from cart_service.cli.views import answers, text
from cart_service.cli.views.text import Json, Lines, word
from cart_service.contract.wording import moment

_IDS_SHOWN = 10


def policy(found: Json) -> Lines:
    yield text.heading(f"The policy of {word(found['model'])}")
    facts = {
        "recording": "on" if found["record"] else "off",
        "id column": word(found["id"]),
        "also kept": ", ".join(map(word, found["keep_columns"])) or text.NOTHING,
        "kept": counted(found["keep_days"], "day") if found["keep_days"] else "until erased",
        "approvals": "on" if found["approvals"] else "off",
        "changed": text.stamp(found["changed_at"], found["changed_by"], found["reason"]),
    }
    yield from text.facts(facts)


def listing(page: Json) -> Lines:
    def row(found: Json) -> tuple[str, ...]:
        said = _label(found["prediction"]), _chance(found), _label(found["outcome"])
        return moment(found["at"]), word(found["id"]), *said, _subtree(found)

    titles = "time (UTC)", "id", "answer", ">probability", "outcome", "by"
    return text.paged(page, "decisions", titles, map(row, page["decisions"]))


def explained(page: Json) -> Lines:
    for found in page["decisions"]:
        yield text.heading(f"{word(found['id'])}, at {text.stamp(found['at'])}: {_label(found['prediction'])}")
        facts = {"by": _subtree(found), "request": f"{found['request_id']}, from {found['key']}"}
        facts |= {"inputs": text.settings_text(found["inputs"] | found["kept"]), "outcome": _label(found["outcome"])}
        yield from text.facts(facts)
        if found["explanation"] is None:
            yield "The version was purged, so it can no longer say why."
        else:
            yield from answers.reasons(found["explanation"], found["classes"], found["positive"])
            yield "The subtree still gives this answer." if found["same"] else "The subtree now gives ANOTHER answer."
        yield ""
    yield text.faint(f"{len(page['decisions']):,} of {counted(page['total'], 'decision')}.")


def erasure(found: Json) -> Lines:
    yield f"Erased {counted(found['erased'], 'decision')}."
    claims = {"datasets": "still hold them", "unchecked_datasets": "could not be read, and may hold them"}
    for member, claim in claims.items():
        if found[member]:
            yield f"These datasets {claim}. Erase each with: cart datasets --erase ID"
            yield from (f"  {dataset}" for dataset in found[member])


def posted(found: Json) -> Lines:
    yield f"{counted(found['matched'], 'outcome')} found a decision, and {found['unmatched']:,} found none."
    if ids := found["unmatched_ids"]:
        more = ", ..." if len(ids) > _IDS_SHOWN else "."
        yield from text.paragraph(f"No decision has the id {', '.join(map(word, ids[:_IDS_SHOWN]))}{more}")
    if found["empty"]:
        yield f"{counted(found['empty'], 'row')} had no id or no target."


def postings(page: Json) -> Lines:
    rows = (
        (moment(each["at"]), each["key"], f"{each['matched']:,}", f"{each['unmatched']:,}") for each in page["postings"]
    )
    return text.paged(page, "postings", ("time (UTC)", "key", ">matched", ">unmatched"), rows)


def _label(value: object) -> str:
    return text.figure(value, 6) if isinstance(value, float) else word(value)


def _chance(found: Json) -> str:
    classes = found["classes"]
    return text.share(found["probabilities"][classes.index(found["prediction"])] if classes else None)


def _subtree(found: Json) -> str:
    return text.target_text(found, found["alias"], found["side"])
