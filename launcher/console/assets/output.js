// A run's output. The pane scrolls as if it held every line, and fetches the ones in view.

const PERIOD_MS = 400;
// Browsers lay out nothing much taller. Past it, a pixel stands for more of the output.
const TALLEST_PX = 16_000_000;

/**
 * @typedef {object} Lines
 * @property {number} first The number of the oldest line that is kept.
 * @property {number} end The number of lines printed.
 * @property {number} from The number of the first of `lines`.
 * @property {string[]} lines
 * @property {boolean} isOver
 */

/** @param {HTMLElement} pane */
function attend(pane) {
  const track = /** @type {HTMLElement} */ (pane.firstElementChild);
  const view = /** @type {HTMLElement} */ (track.firstElementChild);
  const extent = /** @type {HTMLElement} */ (document.getElementById("extent"));
  const lineHeight = parseFloat(getComputedStyle(view).lineHeight);
  const rows = () => Math.max(1, Math.floor(pane.clientHeight / lineHeight));
  const travel = () => pane.scrollHeight - pane.clientHeight;
  const hidden = () => Math.max(1, shown.end - shown.first - rows());

  /** @type {Lines} */
  let shown = { first: 0, end: 0, from: 0, lines: [], isOver: false };
  /** @type {number | null} The top line, or null to follow the last. */
  let from = null;
  /** Where the pane was last put by this script, and not by the user. */
  let parked = 0;
  let [isFetching, isStale] = [false, false];

  /** @param {Lines} lines */
  function show(lines) {
    shown = lines;
    const text = lines.lines.join("\n");
    if (view.textContent !== text) view.textContent = text;
    track.style.height = `${Math.min((lines.end - lines.first) * lineHeight, TALLEST_PX)}px`;
    const due = from === null ? travel() : ((from - lines.first) / hidden()) * travel();
    const slack = from === null ? 0 : pane.clientHeight;
    if (!isStale && pane.scrollTop === parked && Math.abs(due - parked) > slack) {
      pane.scrollTop = due;
      parked = pane.scrollTop;
    }
    const numbers = [lines.from + 1, lines.from + lines.lines.length, lines.end, lines.first];
    const [top, bottom, all, dropped] = numbers.map((number) => number.toLocaleString("en"));
    const lost = lines.first > 0 ? `; the first ${dropped} are no longer kept` : "";
    extent.textContent = lines.end > 0 ? `lines ${top} to ${bottom} of ${all}${lost}` : "";
  }

  async function update() {
    isStale = true;
    if (isFetching) return;
    isFetching = true;
    try {
      while (isStale) {
        isStale = false;
        const top = from === null ? "" : Math.round(from);
        const response = await fetch(`${pane.dataset.source}&count=${rows()}&from=${top}`);
        show(await response.json());
      }
    } catch {
      extent.textContent = "not available";
    }
    isFetching = false;
  }

  pane.addEventListener("scroll", () => {
    const step = pane.scrollTop - parked;
    if (step === 0) return;
    parked = pane.scrollTop;
    // The wheel and the keys move by lines, however much a pixel of the bar stands for.
    const isNudge = Math.abs(step) < 2 * pane.clientHeight && parked > 0;
    if (travel() - parked < 2) from = null;
    else if (isNudge) from = Math.max(shown.first, (from ?? shown.from) + step / lineHeight);
    else from = shown.first + (parked / travel()) * hidden();
    update();
  });
  new ResizeObserver(update).observe(pane);

  async function follow() {
    if (!document.hidden) await update();
    if (!shown.isOver) setTimeout(follow, PERIOD_MS);
  }
  follow();
}

const pane = document.getElementById("output");
if (pane) attend(pane);
