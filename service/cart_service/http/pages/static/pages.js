// Every page works without this script. It redraws the explorer in place, previews a form, follows jobs, and adds the keys.

const SMALLEST_SCALE = 0.72; // a drawing shrinks this far to fit, and then scrolls
const POLL_MS = 700;
const main = document.querySelector("main");
let pending = null;
let click = null; // a promise, from when a pointer is pressed until its click has been handled
let keys = Promise.resolve(); // each key acts on the view that the one before it led to
let isLeaving = false;

/** Fetch a page, and put its content in place of this one's. A later call takes over from an earlier one. */
async function redraw(address, { remember = false } = {}) {
  pending?.abort();
  const request = (pending = new AbortController());
  try {
    const response = await fetch(address, { signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.status === 401) return location.assign(address);
    if (!response.ok) return complain(page.querySelector("[role=alert]")?.textContent ?? response.statusText);
    await click; // a button that is replaced between press and release gets no click
    if (request.signal.aborted || page.querySelector("main").isEqualNode(main)) return;
    const focused = document.activeElement.id;
    for (const field of main.querySelectorAll("[data-keep]")) page.getElementById(field.id)?.replaceWith(field);
    for (const { id } of main.querySelectorAll("details[id][open]")) page.getElementById(id)?.setAttribute("open", "");
    const scrolled = [...main.querySelectorAll(".scroll[id]")].map(({ id, scrollTop }) => [id, scrollTop]);
    main.replaceChildren(...page.querySelector("main").childNodes);
    for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo({ top });
    document.getElementById(focused)?.focus({ preventScroll: true });
    if (document.title !== page.title) document.getElementById("announcer").textContent = document.title = page.title;
    if (remember && address !== location.href) history.pushState(null, "", address);
    fitDrawing();
  } catch (error) {
    if (error.name !== "AbortError") complain("The service does not answer.");
  } finally {
    if (pending === request) main.removeAttribute("aria-busy");
  }
}

const filledIn = (form) => new URLSearchParams(new FormData(form));

/**
 * Ask the server what it makes of a form as it stands. A part with `data-key` is replaced only when its key changes,
 * so that the fields around it stay under the user's hands.
 */
async function preview(form) {
  pending?.abort();
  const request = (pending = new AbortController());
  const sent = `${filledIn(form)}`;
  const body = new URLSearchParams(`${sent}&reread=`);
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.action, { method: "post", body, signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    await click;
    if (request.signal.aborted || !response.ok) return; // sending the form will say what is wrong
    if (sent !== `${filledIn(form)}`) return await preview(form); // the answer lacks what was typed meanwhile
    const { name, selectionStart, selectionEnd } = document.activeElement;
    for (const part of page.querySelectorAll("[data-key]")) {
      const old = document.getElementById(part.id);
      if (old && old.dataset.key !== part.dataset.key) old.replaceWith(part);
    }
    const field = document.getElementById(form.id).elements.namedItem(name);
    if (field && field !== document.activeElement) {
      field.focus({ preventScroll: true });
      if (selectionStart != null) field.setSelectionRange(selectionStart, selectionEnd);
    }
  } catch (error) {
    if (error.name !== "AbortError") complain("The service does not answer.");
  } finally {
    if (pending === request) form.ariaBusy = null;
  }
}

function complain(text) {
  document.getElementById("trouble")?.remove();
  const notice = Object.assign(document.createElement("p"), { id: "trouble", className: "notice bad", role: "alert" });
  notice.textContent = text;
  main.append(notice);
}

function fitDrawing() {
  const drawing = main.querySelector(".drawing > svg");
  if (!drawing) return;
  const frame = drawing.parentElement;
  drawing.style.maxWidth = `max(100%, ${SMALLEST_SCALE * drawing.getAttribute("width")}px)`;
  const root = drawing.querySelector(".node .card").getBoundingClientRect();
  frame.scrollLeft += root.x + root.width / 2 - frame.getBoundingClientRect().x - frame.clientWidth / 2;
}

/** Take over a move to another view of the version that the explorer shows. */
async function explore(event, address) {
  if (address.pathname !== main.querySelector("[data-explorer]")?.dataset.explorer) return;
  event.preventDefault();
  const opensNode = event.target.closest?.(".drawing") || address.hash === "#tree";
  main.setAttribute("aria-busy", "true");
  await redraw(address.href, { remember: true });
  if (opensNode) {
    main.querySelector(".drawing")?.focus({ preventScroll: true });
    document.getElementById("tree").scrollIntoView({ block: "nearest" });
  }
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

const isModified = (event) => event.ctrlKey || event.metaKey || event.altKey || event.shiftKey;

document.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !event.target.closest("a, button")) return;
  click = new Promise((resolve) => {
    for (const end of ["pointerup", "pointercancel", "blur"]) addEventListener(end, () => setTimeout(resolve), { once: true });
  });
});

document.addEventListener("click", (event) => {
  closeMenus(event.target.closest("a[href]") ? null : event.target); // a download leaves the page as it is
  const link = event.target.closest("[data-explorer] a[href]");
  if (link && !isModified(event)) explore(event, new URL(link.getAttribute("href"), location));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  const address = () => new URL(`${form.action}?${filledIn(form)}`);
  if (form.method === "get" && form.closest("[data-explorer]")) return explore(event, address());
  if ("inPlace" in form.dataset) {
    event.preventDefault();
    return redraw(address().href, { remember: true });
  }
  if (isLeaving && "once" in form.dataset) return event.preventDefault(); // only the first answer holds a new key
  isLeaving = true;
  pending?.abort();
  if (form.dataset.busy && event.submitter) {
    const button = event.submitter;
    const text = button.textContent;
    button.textContent = form.dataset.busy;
    addEventListener("pageshow", () => (button.textContent = text), { once: true }); // after the Back button
  }
});

document.addEventListener("input", ({ target }) => {
  if (target.form && "unsaved" in target.form.dataset) target.form.dataset.unsaved = "edited";
  if (target.dataset.ticks) target.form.elements.namedItem(target.dataset.ticks).checked = true;
});

document.addEventListener("change", ({ target }) => {
  if ("previewed" in target.dataset) preview(target.form);
  if ("submits" in target.dataset) target.form.requestSubmit();
});

addEventListener("beforeunload", (event) => {
  if (!isLeaving && main.querySelector("[data-unsaved=edited]")) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return closeMenus(null);
  const scrolls = event.key.startsWith("Arrow") && event.target.scrollWidth > event.target.clientWidth;
  if (isModified(event) || event.target.closest("input, select, textarea")) return;
  if (scrolls && event.target.matches(".scroll")) return;
  const link = () => [...main.querySelectorAll("a[aria-keyshortcuts]")].find((a) => a.ariaKeyShortcuts === event.key);
  if (!link()) return;
  event.preventDefault();
  // A held key repeats faster than a large tree is drawn, and the view would run on long after its release.
  if (event.repeat && main.hasAttribute("aria-busy")) return;
  keys = keys.then(() => link()?.href && explore(event, new URL(link().href)));
});

addEventListener("pageshow", () => (isLeaving = false));
addEventListener("popstate", () => main.querySelector("[data-explorer], [data-in-place]") && redraw(location.href));

fitDrawing();
while (main.querySelector("[data-live]")) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden && !isLeaving) await redraw(location.href);
  const next = main.querySelector("[data-next]");
  if (next) location.replace(next.href);
}
