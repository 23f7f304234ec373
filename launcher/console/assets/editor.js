// The CSL editor: line numbers, problems marked on their lines, and a guard for unsaved text.

/**
 * @param {string} selector
 * @returns {HTMLElement}
 */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * @param {string} tag
 * @param {string} text
 */
const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

/**
 * An unseen copy of the line, which puts the underline and the message in their places.
 * @param {HTMLElement} problem
 * @param {string[]} lines
 */
function mark(problem, lines) {
  const [line, column] = [Number(problem.dataset.line) - 1, Number(problem.dataset.column) - 1];
  const characters = [...(lines[line] ?? "")];
  const rest = characters.slice(column).join("") || " ";
  const word = /^(\w+|.)/su.exec(rest)?.[0] ?? "";
  const row = element("div", characters.slice(0, column).join(""));
  row.append(element("u", word), rest.slice(word.length), element("i", problem.dataset.gist ?? ""));
  row.className = `at-${problem.className}`;
  row.style.setProperty("--line", String(line));
  return row;
}

/** @param {HTMLTextAreaElement} editor */
function attend(editor) {
  const form = part("#application");
  let saved = editor.value;

  function showText() {
    const lines = editor.value.split("\n");
    part(".gutter").textContent = lines.map((_, index) => index + 1).join("\n");
    // The mirror gives the editor its size.
    part(".mirror").textContent = `${editor.value} \n`;
    part("#unsaved").textContent = editor.value === saved ? "" : "not saved";
  }

  function showProblems() {
    const lines = editor.value.split("\n");
    const problems = [...document.querySelectorAll("#problems [data-line]")];
    const onePerLine = new Map(problems.reverse().map((it) => [it.getAttribute("data-line"), it]));
    const marks = [...onePerLine.values()].map((it) => mark(/** @type {HTMLElement} */ (it), lines));
    part(".marks").replaceChildren(...marks);
  }

  editor.addEventListener("input", showText);
  form.addEventListener("checked", showProblems);
  form.addEventListener("accepted", (event) => {
    saved = String(/** @type {CustomEvent<FormData>} */ (event).detail.get("text"));
    showText();
  });
  part("#problems").addEventListener("click", ({ target }) => {
    const { line, column } = /** @type {HTMLElement} */ (target).dataset;
    if (!line || !getSelection()?.isCollapsed) return;
    const above = editor.value.split("\n").slice(0, Number(line) - 1);
    const offset = above.reduce((sum, text) => sum + text.length + 1, Number(column) - 1);
    editor.setSelectionRange(offset, offset);
    editor.focus();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    part("#save").click();
  });
  addEventListener("beforeunload", (event) => {
    if (editor.value !== saved) event.preventDefault();
  });
  showText();
  showProblems();
}

const editor = document.querySelector("#editor textarea");
if (editor instanceof HTMLTextAreaElement) attend(editor);
