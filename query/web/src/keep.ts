// Replaces a part of the page without moving the reader: the focus, sideways scrolls and open details stay.

import { type Child, replace } from "./dom";

type Describe = (element: HTMLElement) => string;

const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

const label: Describe = (element) => `${element.tagName} ${element.getAttribute("aria-label") ?? element.textContent}`;

/** The closest likeness first. A link's position is none, since rows come and go. */
const LIKENESSES: Describe[] = [
  (element) => `${label(element)} ${element.getAttribute("href")}`,
  label,
  (element) => (element.matches("a") ? label(element) : element.tagName),
];

/** Returns a function that finds the element's like among those that the selector matches by then. */
function finder(within: HTMLElement, selector: string, element: HTMLElement, describe: Describe) {
  const description = describe(element);
  const alike = () => [...within.querySelectorAll<HTMLElement>(selector)].filter((each) => describe(each) === description);
  const index = alike().indexOf(element);

  return () => alike()[index];
}

export function replaceInPlace(within: HTMLElement, content: Child): void {
  const all = (selector: string) => [...within.querySelectorAll<HTMLElement>(selector)];
  const focused = all(FOCUSABLE).filter((element) => element === document.activeElement)
    .flatMap((element) => LIKENESSES.map((describe) => finder(within, FOCUSABLE, element, describe)));
  const scrolled = all(".scroll").filter((element) => element.scrollLeft !== 0).map((element) => ({
    left: element.scrollLeft, find: finder(within, ".scroll", element, (each) => each.querySelector("table")?.dataset.name ?? ""),
  }));
  const opened = all("details[open] > summary").map((element) => finder(within, "summary", element, label));

  replace(within, content);
  for (const find of opened) find()?.parentElement?.setAttribute("open", "");
  for (const { find, left } of scrolled) find()?.scrollTo({ left });
  focused.map((find) => find()).find(Boolean)?.focus({ preventScroll: true });
}
