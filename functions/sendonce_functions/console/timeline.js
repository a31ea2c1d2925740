// The steps of an email or a post, oldest first, ending with what is still to come.

import { h } from "./dom.js";
import { isOpen } from "./explain.js";
import { exactTime } from "./format.js";
import { OUTCOMES, STATES } from "./words.js";

export function timeline(record) {
  const steps = [
    { at: record.created_at, tone: "done", text: "Queued" },
    ...record.attempts.map(tried),
    ...ending(record),
    ...reports(record),
    ...toCome(record),
  ];
  return h(
    "ol.timeline",
    { "aria-label": "Timeline" },
    steps.map(({ at, tone, text, note }) =>
      h("li", { class: tone }, h("div", h("span", text), note && h("span.muted", note)), exactTime(at)),
    ),
  );
}

function tried({ number, at, outcome, http_status }) {
  const tone = { accepted: "done", refused: "bad" }[outcome] ?? (outcome ? "warning" : "open");
  const answer = http_status ? ` (HTTP ${http_status})` : "";
  return { at, tone, text: `Try ${number}: ${OUTCOMES[outcome] ?? "under way"}${answer}` };
}

function ending(record) {
  if (isOpen(record)) return [];
  const { type, at, sent_at } = record.status;
  const { tone, label } = STATES[type];
  if (type === "sent") return [{ at: sent_at, tone, text: "Sent: the provider took it" }];
  return [{ at, tone, text: label, note: record.explanation.why }];
}

function reports({ recipients = [], delivery_report, complained_at }) {
  const named = recipients.length > 1 ? recipients.filter((recipient) => recipient.delivery_report) : [];
  const steps = named.map((recipient) => reported(recipient.delivery_report, recipient.email));
  // A report that names no single recipient stands only on the email itself.
  if (
    delivery_report &&
    !named.some((recipient) => recipient.delivery_report.type === delivery_report.type)
  ) {
    steps.push(reported(delivery_report));
  }
  if (complained_at) steps.push(reported({ type: "complained", at: complained_at }));
  return steps.sort((a, b) => a.at - b.at);
}

function reported({ type, at, reason }, address) {
  const { tone, label } = STATES[type];
  return { at, tone, text: address ? `${label}: ${address}` : label, note: reason };
}

function toCome(record) {
  if (!isOpen(record)) return [];
  return [
    { at: record.waiting_for === "send_at" && record.send_at, text: "Scheduled to go" },
    { at: !record.waiting_for && record.status.next_at, text: "Next try" },
    { at: record.send_before, text: "Given up, if not sent by then" },
  ]
    .filter(({ at }) => at)
    .map((step) => ({ ...step, tone: "future" }));
}
