// How an email is shown: as a row, or as the answer to "did it go?".

import { path } from "./api.js";
import { fill, h } from "./dom.js";
import { relativeTime } from "./format.js";
import { button, copyable, copyText } from "./forms.js";
import { dotted, mark } from "./parts.js";
import { follow, reasons, recordRow, story } from "./record-row.js";
import { href } from "./routes.js";
import { can } from "./session.js";
import { LEFT_OUT, STATES } from "./words.js";

export const EMAIL_TYPES = {
  direct_email: "Direct email",
  event_email: "Event email",
  receipt_resend: "Receipt, sent again",
  customer_sign_in: "Sign-in code",
  support_reply: "Support reply",
  broadcast_email: "Broadcast",
  template_test: "Template test",
  arky_sign_in: "Platform sign-in code",
  team_invite: "Team invite",
};

export function emailRow(email) {
  return recordRow(email, path`outgoing-emails/${email.id}`, (record) => ({
    title: addressed(record),
    note: dotted(nameOf(record), record.order_id && `Order ${record.order_id}`),
    facts: factsOf(record),
  }));
}

/** `address` is the one that was searched for, if any. */
export function emailAnswer(email, address) {
  const element = h("section.card.answer", { "aria-label": "Answer" });
  const draw = (record) => {
    const own = asSeenBy(record, address);
    const about = dotted(
      `${nameOf(record)} to ${addressed(own)}`,
      record.order_id && `Order ${record.order_id}`,
      ["queued ", relativeTime(record.created_at)],
    );
    const copy = button("Copy summary", () => copyText(summary(own), "the summary"));
    fill(
      element,
      answerHead(own.explanation, about, copy),
      h(".record-body.stack", reasons(own), story(record, factsOf(record))),
    );
  };
  draw(email);
  follow(element, email, path`outgoing-emails/${email.id}`, draw);
  return element;
}

export function answerHead({ tone, answer }, about, ...actions) {
  return h("header", { class: tone }, mark(tone), h("div", h("h2", answer), h("p", about)), actions);
}

/** Of several recipients, one may be left out or bounce while the others get it. */
function asSeenBy(email, address) {
  const wanted = (address ?? email.to).toLowerCase();
  const own = email.recipients.find((recipient) => recipient.email.toLowerCase() === wanted);
  if (!own || email.recipients.length === 1) return email;
  const alone = { ...email, to: own.email, recipients: [own] };
  if (own.left_out) return { ...alone, explanation: LEFT_OUT };
  const isNamed = ({ delivery_report }) => delivery_report?.type === email.delivery_report?.type;
  const unnamed = email.recipients.some(isNamed) ? null : email.delivery_report;
  // A report that names nobody may be about anyone, so it is the whole email that is described.
  if (!own.delivery_report && unnamed) return email;
  if (email.status.type !== "sent") return alone;
  const report = own.delivery_report;
  return { ...alone, explanation: { ...STATES[report?.type ?? "sent"], detail: report?.reason } };
}

function addressed({ to, recipients }) {
  return recipients.length > 1 ? `${to} and ${recipients.length - 1} more` : to;
}

function nameOf({ type, intent, template_key }) {
  const own = template_key ?? intent?.event_type;
  if (own && ["direct_email", "event_email"].includes(type.type)) return own;
  return EMAIL_TYPES[type.type] + (template_key ? ` (${template_key})` : "");
}

function summary(email) {
  const { answer, why, detail } = email.explanation;
  const queued = new Date(email.created_at).toUTCString();
  const lines = [
    `${nameOf(email)} to ${addressed(email)}, queued ${queued}`,
    answer,
    why,
    detail,
    `Email id: ${email.id}`,
  ];
  return lines.filter(Boolean).join("\n");
}

function factsOf(email) {
  const { type, status, intent, order_id } = email;
  const broadcastLink = can("compose")
    ? href(`broadcasts/${type.broadcast_id}`)
    : href("emails", { broadcast_id: type.broadcast_id });
  return [
    ["Recipients", email.recipients.map(recipientLine)],
    ["Order", order_id && h("a", { href: href("emails", { q: order_id }) }, order_id)],
    ["Type", EMAIL_TYPES[type.type]],
    ["Template", email.template_key],
    ["Sent once for", intent && `${intent.event_type} / ${intent.entity_id}`],
    ["Broadcast", type.broadcast_id && h("a", { href: broadcastLink }, type.broadcast_id)],
    ["Support message", type.support_message_id],
    ["Provider's id", status.provider_email_id && copyable(status.provider_email_id, "the provider's id")],
    ["Email id", copyable(email.id, "the email id")],
  ];
}

function recipientLine({ email, field, left_out }) {
  const notes = dotted(field !== "to" && field, left_out && "left out: suppressed");
  return h(
    "div",
    h("a", { href: href("emails", { q: email }) }, email),
    notes.length > 0 && h("span.muted", " (", notes, ")"),
  );
}
