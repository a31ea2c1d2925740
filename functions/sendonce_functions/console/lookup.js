// Answers a search for an address, an order id or an email id.

import { find, get, getAll, path } from "./api.js";
import { h } from "./dom.js";
import { answerHead, emailAnswer, emailRow } from "./email.js";
import { pagedList } from "./loading.js";
import { empty, notice } from "./parts.js";
import { suppressionRow } from "./suppression.js";
import { STATES } from "./words.js";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const RECEIPT_INTENT = "order.receipt";
const INTENT_STATUSES = { failed: "not_sent", pending: "waiting" };

export async function lookUp(text) {
  if (text.includes("@")) return byAddress(text.replace(/^mailto:/i, ""));
  const email = UUID.test(text) && (await find(path`outgoing-emails/${text.toLowerCase()}`));
  if (email) return emailAnswer(email);
  // People write an order as #9912, and some shops store it so.
  for (const orderId of new Set([text, text.replace(/^(order\s+#?|#)\s*(?=\S)/i, "")])) {
    const found = await byOrder(orderId);
    if (found) return found;
  }
  return nothing(
    text,
    "Try the customer's whole address: an order is found only if its id was given with the email.",
  );
}

async function byAddress(to) {
  const [first, suppressions] = await Promise.all([
    get("outgoing-emails", { to }),
    getAll("email-suppressions", { email: to, status: "active" }),
  ]);
  const stops =
    suppressions.length > 0 &&
    h(
      ".stack",
      notice("warning", h("strong", "This address is suppressed.")),
      h(".card.rows", suppressions.map(suppressionRow)),
    );
  if (!first.items.length && !first.cursor)
    return [stops, nothing(to, "Check the spelling, or try the order id.")];
  // A newsletter is seldom what a customer misses.
  const main = first.items.find((email) => email.type.type !== "broadcast_email") ?? first.items[0];
  const address = to.match(/<(.*)>/)?.[1] ?? to;
  return [
    stops,
    main && emailAnswer(main, address),
    await others(main, first, { to }, "Other emails to this address"),
  ];
}

async function byOrder(order_id) {
  const first = await get("outgoing-emails", { order_id });
  let main = first.items.find(isReceipt);
  if (!main) {
    // The intent also knows of a receipt sent without an order id, and outlives the email's record.
    const intent = await find("intents", { event_type: RECEIPT_INTENT, entity_id: order_id });
    main = intent && (await find(path`outgoing-emails/${intent.outgoing_email_id}`));
    if (intent && !main)
      return [keptAnswer(intent), await others(null, first, { order_id }, "Other emails for this order")];
  }
  const noReceipt =
    !main && notice("open", "No email for this order is named as a receipt. This is the latest one.");
  main ??= first.items[0];
  if (!main && !first.cursor) return null;
  return [
    main && [noReceipt, emailAnswer(main)],
    await others(main, first, { order_id }, "Other emails for this order"),
  ];
}

function isReceipt({ type, intent, template_key }) {
  return /receipt/i.test([type.type, intent?.event_type, template_key].join());
}

function keptAnswer({ status, entity_id, provider_message_id }) {
  const about = [
    `The receipt for order ${entity_id} finished more than 30 days ago, so only its outcome is kept.`,
    provider_message_id && ` The provider's id is ${provider_message_id}.`,
  ];
  return h(
    "section.card.answer",
    { "aria-label": "Answer" },
    answerHead(STATES[INTENT_STATUSES[status] ?? status], about),
  );
}

async function others(main, page, query, title) {
  const first = { ...page, items: page.items.filter((email) => email.id !== main?.id) };
  const list = await pagedList({ path: "outgoing-emails", query, first, draw: emailRow, none: null });
  return list && [h("h2.list-title", title), list];
}

function nothing(text, advice) {
  return empty(
    "search",
    ["No email found for ", h("q", text)],
    advice,
    "History goes back 30 days from when an email finished.",
  );
}
