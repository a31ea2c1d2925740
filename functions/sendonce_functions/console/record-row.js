// An email or a post in a list. It opens to show why it stands as it does, its timeline and its facts.

import { find } from "./api.js";
import { fill, h } from "./dom.js";
import { isOpen } from "./explain.js";
import { now } from "./session.js";
import { MINUTE, relativeTime } from "./format.js";
import { icon } from "./icons.js";
import { poll } from "./loading.js";
import { badge, facts, rowText } from "./parts.js";
import { timeline } from "./timeline.js";

/** `describe(record)` gives its `title`, `note` and `facts`. */
export function recordRow(first, path, describe) {
  const summary = h("summary.row");
  const body = h(".record-body.stack");
  const element = h("details.record", summary, body);
  const draw = (record) => {
    const { tone, label } = record.explanation;
    const about = describe(record);
    fill(
      summary,
      rowText(about.title, about.note),
      badge(tone, label),
      h("span.when", relativeTime(record.created_at)),
      icon("chevron"),
    );
    fill(body, reasons(record), story(record, about.facts));
  };
  draw(first);
  // Only an opened row is kept current, so that a long list costs no calls.
  follow(element, first, path, draw, () => element.open);
  return element;
}

export function story(record, pairs) {
  return h(".story", timeline(record), facts(pairs));
}

export function reasons(record) {
  const { why, detail, advice } = record.explanation;
  const part = (title, ...text) => h("div", h("h3", title), text);
  if (!(why || detail || advice)) return null;
  return h(
    ".reasons",
    (why || detail) && part("Why", why && h("p", why), detail && h("blockquote", detail)),
    advice && part("What to do", h("p", advice)),
  );
}

/** Call `draw` with the record whenever it changes, for as long as it is likely to. */
export function follow(element, first, path, draw, isWatched = () => true) {
  let shown = first;
  if (!mayChange(first)) return;
  poll(element, async () => {
    if (!isWatched()) return true;
    const record = await find(path);
    if (record && JSON.stringify(record) !== JSON.stringify(shown)) draw((shown = record));
    return record && mayChange(record);
  });
}

function mayChange(record) {
  const awaitsReport = record.status.type === "sent" && !record.delivery_report;
  return isOpen(record) || (awaitsReport && now() - record.updated_at < 5 * MINUTE);
}
