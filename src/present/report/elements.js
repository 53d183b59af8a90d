// Elements and words. Text enters the page only as text nodes, so no name can become markup.
"use strict";

const byId = id => document.getElementById(id);

// element("p.quiet", "text", child): a falsy child is left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function button(label, action) {
  const made = element("button", label);
  made.addEventListener("click", action);
  return made;
}

// A cell is text or a td. A column without any text is left out.
function table(selector, titles, rows) {
  const isUsed = (_, column) => rows.some(row => row[column]);
  const cell = content => (content instanceof Element ? content : element("td", content || "–"));
  return element(
    selector,
    element(
      "tr",
      titles.filter(isUsed).map(title => element("th", title)),
    ),
    rows.map(row => element("tr", row.filter(isUsed).map(cell))),
  );
}

// Fills a details element when it is first opened.
function fillOnOpening(details, make) {
  const fill = () => details.open && details.children.length === 1 && details.append(make());
  details.addEventListener("toggle", fill);
  fill();
  return details;
}

const joined = (parts, separator = " · ") => parts.filter(Boolean).join(separator);
const grouped = count => count.toLocaleString("en-US");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const figure = (value, digits = 4) => (Number.isNaN(value) ? "" : `${+value.toPrecision(digits)}`);
const percent = share => `${Math.round(100 * share)}%`;
