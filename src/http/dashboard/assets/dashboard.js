// Every page works without this script. It adds self-refresh and the editor's live preview, and
// keeps notices and forms from going stale.

const REFRESH_MS = 5_000;
const TIMEOUT_MS = 20_000;
const TYPING_MS = 200;
const NOTICE_MS = 15_000;

/**
 * What two elements share if they stand for the same thing.
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  return node instanceof HTMLElement ? `${node.nodeName} ${node.dataset.key}` : node.nodeName;
}

/**
 * Makes `shown` equal to `fresh` in place, so that focus, typed text and scrolling survive.
 * @param {Node} shown
 * @param {Node} fresh
 */
function morph(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const rest = [...shown.childNodes];
  for (const wanted of [...fresh.childNodes]) {
    // Text is cheap to insert, so no element is given up to reach some.
    const within = wanted instanceof Element ? rest : rest.slice(0, 1);
    const match = within.find((node) => identity(node) === identity(wanted));
    if (match) {
      for (const gone of rest.splice(0, rest.indexOf(match))) gone.remove();
      rest.shift();
      morph(match, wanted);
    } else {
      shown.insertBefore(wanted, rest[0] ?? null);
    }
  }
  for (const gone of rest) gone.remove();
}

/**
 * Fetches a page, and answers with its element `id`.
 * @param {string} id
 * @param {string} address
 * @param {RequestInit} request
 * @returns {Promise<HTMLElement | null>} `null` if the server gives no such page.
 */
async function load(id, address, request = {}) {
  // `fetch` refuses an address with the credentials that the page's own may have.
  const url = new URL(address);
  url.username = url.password = "";
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...request });
    return new DOMParser().parseFromString(await response.text(), "text/html").getElementById(id);
  } catch {
    return null;
  }
}

/**
 * @param {HTMLElement} live
 * @param {HTMLInputElement} toggle
 * @param {HTMLElement} warning
 */
async function keepFresh(live, toggle, warning) {
  toggle.closest("label")?.removeAttribute("hidden");
  const isWanted = () => toggle.checked && !document.hidden && getSelection()?.type !== "Range";
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (!isWanted()) continue;
    const fresh = await load(live.id, location.href);
    warning.hidden = fresh !== null;
    if (fresh && isWanted()) morph(live, fresh);
  }
}

/**
 * @param {HTMLButtonElement} button
 * @param {HTMLFormElement} form
 * @param {HTMLElement} preview
 */
function previewWhileTyping(button, form, preview) {
  let latest = 0;
  button.hidden = true;
  form.addEventListener("input", async () => {
    const own = ++latest;
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS));
    if (own !== latest) return;
    const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
    const request = { method: "POST", body: new URLSearchParams(fields) };
    const fresh = await load(preview.id, button.formAction, request);
    if (own !== latest) return;
    if (fresh) morph(preview, fresh);
    else preview.textContent = "The server gave no preview.";
  });
}

/**
 * A notice tells of a moment, so it neither stays nor comes back with a reload.
 * @param {HTMLElement} notice
 */
function expire(notice) {
  const query = new URLSearchParams(location.search);
  query.delete("done");
  history.replaceState(null, "", `${location.pathname}${query.size ? "?" : ""}${query}`);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

/** The server knows a repeat too, but the second click might reach another instance. */
function submitOnce() {
  let sentAt = Number.NEGATIVE_INFINITY;
  document.addEventListener("submit", (event) => {
    if (!(event.target instanceof HTMLFormElement) || event.target.method !== "post") return;
    if (event.timeStamp - sentAt < TIMEOUT_MS) event.preventDefault();
    else sentAt = event.timeStamp;
  });
  // A quick server shows the next page between two clicks, and there the second finds a new form.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
  });
  // A page that Back restores from memory would offer its old state, and a form already sent.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

const [notice, live, toggle, warning, button, preview] = [
  "done",
  "live",
  "auto-refresh",
  "stale",
  "show-preview",
  "preview",
].map((id) => document.getElementById(id));

submitOnce();
if (notice) expire(notice);
if (button instanceof HTMLButtonElement && button.form && preview) {
  previewWhileTyping(button, button.form, preview);
}
if (live && toggle instanceof HTMLInputElement && warning) {
  await keepFresh(live, toggle, warning);
}
