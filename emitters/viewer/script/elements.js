// The parts of panels. Every name enters the page as a text node, never as markup.

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/** An element of page.html. @param {string} id */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {object} properties @param {(Node | string)[]} children */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} title @param {string} [detail] @param {() => void} [onclick] */
export function row(title, detail = "", onclick) {
  return element(
    onclick ? "button" : "div",
    { className: "row", onclick },
    title,
    element("small", {}, detail),
  );
}

/**
 * A row for each of the first entries, and a button that adds more.
 * @template T
 * @param {T[]} entries
 * @param {(entry: T) => HTMLElement} toRow
 * @returns {HTMLElement[]}
 */
export function rows(entries, toRow, count = FIRST_ROWS) {
  const rest = entries.slice(count);
  if (rest.length < 2) return entries.map(toRow);
  const more = row(`Show ${Math.min(rest.length, MORE_ROWS)} more`, "", () => {
    const added = rows(rest, toRow, MORE_ROWS);
    more.replaceWith(...added);
    added[0].focus();
  });
  return [...entries.slice(0, count).map(toRow), more];
}

/** Rows under a heading, or nothing. @template T @param {string} heading @param {T[]} entries @param {(entry: T) => HTMLElement} toRow */
export const list = (heading, entries, toRow) =>
  entries.length ? [element("h3", {}, heading), ...rows(entries, toRow)] : [];

/** A line that opens to show more. @param {string} summary @param {() => HTMLElement[]} contents */
export function disclosure(summary, contents) {
  const details = element("details", {}, element("summary", { className: "row" }, summary));
  details.addEventListener("toggle", () => details.append(...contents()), { once: true });
  return details;
}

/** Moves the focus to the row above or below. @param {Element} current @param {number} direction */
export function focusNextRow(current, direction) {
  const all = current.closest("nav, aside")?.querySelectorAll("button.row, summary") ?? [];
  const shown = /** @type {HTMLElement[]} */ ([...all]).filter((other) => other.checkVisibility());
  shown[shown.findIndex((other) => other === current) + direction]?.focus();
}
