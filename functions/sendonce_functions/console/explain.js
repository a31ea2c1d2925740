// The API explains each email and post itself. This looks up the words for codes that come without one.
// The API makes words.js from `sendonce_core.presentation.explanations`.

import { REASONS } from "./words.js";

/** A reason is a name, which may be followed by a colon and a quotation. */
export function explainReason(code) {
  const [name, ...quoted] = code.split(": ");
  if (!Object.hasOwn(REASONS, name)) return { why: "", detail: code };
  return { why: REASONS[name].why, detail: quoted.join(": ") };
}

export function isOpen(record) {
  return ["waiting", "sending", "retrying"].includes(record.status.type);
}
