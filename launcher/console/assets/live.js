// Keeps a page current: it fetches the page again and patches what changed, and sends its forms.

const PERIOD_MS = 1000;
const TYPING_PAUSE_MS = 200;
const SILENT = "The console does not answer. Is sng mp still running?";

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
notice.addEventListener("click", () => {
  if (getSelection()?.isCollapsed) notice.textContent = "";
});

/**
 * Makes `old` like `fresh`, keeping the nodes that it can, and so the focus and the selection.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const areElements = old instanceof Element && fresh instanceof Element;
  if (!areElements || old.tagName !== fresh.tagName || old.id !== fresh.id) {
    old.replaceWith(fresh);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  for (const [index, child] of freshes.entries()) {
    if (olds[index]) patch(olds[index], child);
    else old.append(child);
  }
  for (const child of olds.slice(freshes.length)) child.remove();
}

/** @param {string} html */
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/**
 * Puts each element of an answer in the place of the one with its id.
 * @param {string} html
 */
function patchAll(html) {
  for (const fresh of [...parse(html).body.children]) {
    const old = document.getElementById(fresh.id);
    if (old) patch(old, fresh);
  }
}

let latestRefresh = 0;

async function refresh() {
  const old = document.querySelector("[data-live]");
  if (!old) return;
  const address = new URL(location.href);
  address.searchParams.set("live", "");
  const turn = ++latestRefresh;
  const response = await fetch(address);
  const text = await response.text();
  if (turn !== latestRefresh) return;
  const page = parse(text);
  const fresh = page.getElementById(old.id);
  if (fresh) patch(old, fresh);
  else notice.textContent = page.querySelector(".problem")?.textContent ?? text;
  if (notice.textContent === SILENT) notice.textContent = "";
}

function lament() {
  notice.textContent = SILENT;
}

async function keepRefreshing() {
  if (!document.hidden) await refresh().catch(lament);
  setTimeout(keepRefreshing, PERIOD_MS);
}
setTimeout(keepRefreshing, PERIOD_MS / 2);

/**
 * @param {string} address
 * @param {FormData} fields
 */
function post(address, fields) {
  const body = new URLSearchParams([...fields].map(([name, value]) => [name, String(value)]));
  return fetch(address, { method: "POST", body });
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function submit(form, button) {
  // Not `form.action`, which a field of that name would hide.
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const fields = new FormData(form, button);
  const response = await post(address, fields);
  const text = await response.text();
  notice.textContent = response.ok ? "" : text;
  if (response.ok) form.dispatchEvent(new CustomEvent("accepted", { detail: fields }));
  if (response.redirected) {
    location.assign(response.url);
    // The form is at work until the next page comes, or the user returns to this one.
    await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
    return;
  }
  if (response.ok) patchAll(text);
  await refresh();
}

let isSubmitting = false;

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  // A double click must not start two runs.
  if (isSubmitting || (question && !confirm(question))) return;
  isSubmitting = true;
  document.body.ariaBusy = "true";
  await submit(/** @type {HTMLFormElement} */ (event.target), event.submitter).catch(lament);
  isSubmitting = false;
  document.body.ariaBusy = null;
});

/**
 * Has the form checked whenever the user pauses.
 * @param {HTMLFormElement} form
 */
function keepChecking(form) {
  let edits = 0;
  /** @param {number} edit */
  async function check(edit) {
    if (edit !== edits) return;
    const response = await post(form.dataset.check ?? "", new FormData(form));
    const text = await response.text();
    if (edit !== edits) return;
    if (response.ok) patchAll(text);
    else notice.textContent = text;
    form.dispatchEvent(new Event("checked"));
  }
  form.addEventListener("input", () => {
    const edit = ++edits;
    setTimeout(() => check(edit).catch(lament), TYPING_PAUSE_MS);
  });
}

for (const form of document.forms) {
  if (form.dataset.check) keepChecking(form);
}
