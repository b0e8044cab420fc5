"""Models, versions, jobs, datasets, aliases and the audit log."""

from cart_engine.wording import counted
from cart_service.cli.views import text
from cart_service.cli.views.text import Json, Lines, word
from cart_service.contract.wording import moment

_LEVELS_SHOWN = 8
_SHORT_HASH = 12
_EDITED = "EDITED outside the service. Run: cart audit --verify"


def models(page: Json) -> Lines:
    def row(model: Json) -> tuple[str, ...]:
        aliases = (f"{name} = {target(to)}" for name, to in model["aliases"].items())
        return model["name"], str(model["last_version"]), moment(model["created_at"]), ", ".join(aliases)

    return text.paged(page, "models", ("model", ">versions", "created (UTC)", "aliases"), map(row, page["models"]))


def versions(page: Json, aliases: Json) -> Lines:
    challengers = {name: to["challenger"] for name, to in aliases.items() if to["challenger"]}

    def row(version: Json) -> tuple[str, ...]:
        number, subtree = version["version"], version["subtree"]
        tags = [name for name, to in aliases.items() if to["version"] == number]
        tags += [f"challenger of {name}" for name, to in challengers.items() if to["version"] == number]
        tags += ["purged" if version["purged_at"] else "archived"] * bool(version["archived_at"])
        about = f"[{', '.join(tags)}] " * bool(tags) + (version["note"] or "")
        sizes = f"{version['n_rows']:,}", f"{subtree['leaves']:,}", text.figure(subtree["cv_score"])
        return str(number), version["algorithm"], *sizes, version["created_at"][:10], about

    titles = ">version", "algorithm", ">rows", ">leaves", ">CV score", "trained", "aliases, note"
    return text.paged(page, "versions", titles, map(row, page["versions"]))


def version(found: Json) -> Lines:
    trees = f" of {found['n_trees']} trees" if found["n_trees"] > 1 else ""
    subtree, origin = found["subtree"], found["origin"]
    yield text.heading(f"{word(found['model'])}@{found['version']}: {found['algorithm']}{trees}, {found['task']}")
    yield ""
    facts = {
        "trained": f"{_made(origin or found)}, on {counted(found['n_rows'], 'row')}",
        "imported": origin and f"{_made(found)}, from {origin['model']}@{origin['version']} of another registry",
        "archived": text.stamp(found["archived_at"]),
        "purged": text.stamp(found["purged_at"]),
        "parent": found["parent"] and f"@{found['parent']}",
        "note": found["note"],
        "classes": ", ".join(map(word, found["classes"] or ())),
        "default": f"{text.subtree_text(subtree)} of {counted(found['n_steps'], 'step')}, by {subtree['chosen_by']}",
        "settings": text.settings_text({name: v for name, v in found["settings"].items() if name != "note"}),
        "dataset": found["dataset"],
        "digest": found["digest"],
        "fingerprint": found["fingerprint"],
    }
    yield from text.facts(facts)
    yield ""
    rows = ((f["name"], f["type"], text.share(f["missing_share"]), _values(f)) for f in found["features"])
    yield from text.table(("feature", "type", ">missing", "values"), rows)
    yield from notes(found)


def notes(answer: Json, label: str = "Note") -> Lines:
    yield from [""] * bool(answer["notes"])
    for note in answer["notes"]:
        yield from text.paragraph(f"{label}: {text.with_flags(note)}")


def jobs(page: Json) -> Lines:
    rows = ((job["id"], job["model"], moment(job["created_at"]), _outcome(job)) for job in page["jobs"])
    return text.paged(page, "jobs", ("job", "model", "queued (UTC)", "status"), rows)


def job(found: Json) -> Lines:
    facts = {
        "job": found["id"],
        "does": f"{found['kind']} {found['model']}",
        "status": _outcome(found),
        "error": found["error"],
        "queued": _made(found),
        "ended": text.stamp(found["finished_at"]),
        "dataset": found["dataset"],
        "settings": text.settings_text(found["settings"]),
        "result": text.settings_text(found["result"] or {}),
    }
    return text.facts(facts)


def datasets(page: Json) -> Lines:
    def row(dataset: Json) -> tuple[str, ...]:
        erased = " [erased]" if dataset["erased_at"] else ""
        return word(dataset["name"]) + erased, f"{dataset['bytes']:,}", moment(dataset["created_at"]), dataset["id"]

    return text.paged(page, "datasets", ("name", ">bytes", "stored (UTC)", "id"), map(row, page["datasets"]))


def evaluations(page: Json) -> Lines:
    def row(saved: Json) -> tuple[str, ...]:
        score = f"{text.figure(saved['score'])} ({saved['metric']})"
        subtree, who = text.subtree_text(saved["subtree"]), saved["created_by"]
        return saved["id"], moment(saved["created_at"]), f"{saved['rows']:,}", score, f"{subtree}; saved by {who}"

    titles = "id", "saved (UTC)", ">rows", "score", "subtree"
    return text.paged(page, "evaluations", titles, map(row, page["evaluations"]))


def moves(page: Json, name: str) -> Lines:
    def row(found: Json) -> tuple[str, ...]:
        undone = " (rollback)" if found["action"] == "alias.rolled_back" else ""
        who = f"{_mover(found)}{undone}: {found['reason']}"
        return found["alias"], str(found["revision"]), moment(found["at"]), destination(found), who

    return text.paged(page, name, ("alias", ">rev", "since (UTC)", "points at", "who and why"), map(row, page[name]))


def move(found: Json) -> Lines:
    subtree, previous, challenger = found["subtree"], found["previous"], found["challenger"]
    points = f"is @{found['version']}, {text.subtree_text(subtree)}" if subtree else "is removed"
    yield text.heading(f"{word(found['model'])}@{word(found['alias'])} {points}")
    facts = {"challenger": challenger and _challenger(challenger), "before": previous and target(previous)}
    if subtree and subtree["cv_score"] is not None:
        facts["CV score"] = f"{text.figure(subtree['cv_score'])}; the best is {text.figure(found['best_cv_score'])}"
    facts["revision"] = f"{found['revision']}, at {text.stamp(found['at'], _mover(found))}"
    yield from text.facts(facts | {"reason": found["reason"]})


def rollback_target(found: Json) -> Lines:
    does = f"point it at {destination(found)}" if found["subtree"] else "remove it"
    yield text.heading(f"A rollback of {word(found['model'])}@{word(found['alias'])} would {does}")
    revision = f"{found['revision']}, at {text.stamp(found['at'], found['actor'])}"
    yield from text.facts({"as in revision": revision, "reason": found["reason"]})


def events(page: Json) -> Lines:
    return text.paged(
        page, "events", (">event", "time (UTC)", "actor", "action", "subject"), map(_event, page["events"])
    )


def event_line(event: Json) -> str:
    return text.harmless("  ".join(_event(event)))


def _event(event: Json) -> tuple[str, ...]:
    at, what = (event["at"], _EDITED) if event["edited"] else (moment(event["at"]), _happening(event))
    return str(event["id"]), at, event["actor"], event["action"], what


def verification(found: Json) -> Lines:
    verdict = "intact" if found["intact"] else "NOT intact"
    yield text.heading(f"The registry is {verdict}, with {counted(found['events'], 'event')}.")
    for problem in found["problems"]:
        yield from text.paragraph(f"- {problem}")
    yield f"Head: {word(found['head'])}"


def reproduction(found: Json) -> Lines:
    yield text.heading(f"Refitting {word(found['model'])}@{found['version']} gave {_verdict(found)}.")
    rows = [("stored", found["fingerprint"], found["engine_version"])]
    rows += [("refit", found["refit_fingerprint"], found["refit_engine_version"])]
    yield from text.table(("", "fingerprint", "engine"), rows)
    if found["digest"] == found["refit_digest"]:
        yield "The artifact is the same too, byte for byte."


def _verdict(reproduction: Json) -> str:
    if "refit_fingerprint" not in reproduction:  # an event from the time when only the bytes were compared
        return "the same artifact" if reproduction["same"] else "ANOTHER artifact"
    return "the same model" if reproduction["same"] else "ANOTHER model"


def _made(found: Json) -> str | None:
    return text.stamp(found["created_at"], found["created_by"])


def _values(feature: Json) -> str:
    if levels := feature["levels"]:
        more = f" and {len(levels) - _LEVELS_SHOWN:,} more" if len(levels) > _LEVELS_SHOWN else ""
        return ", ".join(map(word, levels[:_LEVELS_SHOWN])) + more
    ends = [end for end in (feature["minimum"], feature["maximum"]) if end is not None]
    return " to ".join(end if feature["type"] == "date" else text.figure(end, 6) for end in ends)


def _outcome(found: Json) -> str:
    if found["status"] == "running":
        return f"running, {text.share(found['progress'])}"
    return f"succeeded: @{found['version']}" if found["status"] == "succeeded" else found["status"]


def target(to: Json) -> str:
    challenger = f", against {_challenger(to['challenger'])}" if to.get("challenger") else ""
    return text.target_text(to) + challenger


def destination(move: Json) -> str:
    return target(move | move["subtree"]) if move["subtree"] else "nothing"


def _challenger(challenger: Json) -> str:
    return f"{target(challenger)} for {text.share(challenger['share'])} of requests"


def _mover(move: Json) -> str:
    return move["actor"] + (f", approved by {move['approved_by']}" if move["approved_by"] else "")


def _happening(event: Json) -> str:
    details, subject, kind = event["details"], event["subject"], event["action"].partition(".")[0]
    if kind in ("alias", "version"):
        subject = f"{event['model']}@{subject}" + (f" = {destination(details)}" if kind == "alias" else "")
    elif kind == "proposal":
        subject = f"{event['model']} proposal {subject}"
    elif kind == "dataset":
        subject = subject[:_SHORT_HASH]
    remarks = [details.get(name) for name in ("reason", "note", "name", "role")]
    remarks += [_verdict(details)] if "same" in details else []
    return ": ".join(filter(None, (subject, *remarks)))
