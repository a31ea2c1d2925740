// Uploading a CSV file of any size, with progress, and its skipped and rejected rows by their numbers in that file.

import { call } from "./api.js";
import { partEnds } from "./csv.js";
import { fill, h } from "./dom.js";
import { counted, number } from "./format.js";
import { button, field, form, submitButton, toast } from "./forms.js";
import { notice } from "./parts.js";
import { session } from "./session.js";
import { SUPPRESSION_TYPES } from "./suppression.js";

const MAX_FILE_BYTES = 500 * 1024 * 1024;
const ROWS_SHOWN = 100;

/** The values of `fields` become the query. `done` is called after an upload, even one that stopped. */
export function uploadForm({ path, hint, fields, done }) {
  const chooser = h("input", { type: "file", required: true, accept: ".csv,.tsv,.txt,text/csv" });
  const outcome = h(".stack", { role: "status" });
  const submit = async (query) => {
    const [file] = chooser.files;
    if (file.size > MAX_FILE_BYTES)
      throw new Error("A file may have at most 500 MB. Remove unused columns, or split it.");
    const bar = h("progress", { max: file.size, value: 0, "aria-label": "Upload" });
    const total = { added: 0, duplicates: 0, skipped: [], rejected: [], reactivated: 0, byType: {} };
    fill(outcome, bar);
    addEventListener("beforeunload", stay);
    try {
      await upload(path, query, file, total, (bytes) => (bar.value = bytes));
      fill(outcome, report(total));
      if (!outcome.isConnected) toast(`${file.name}: ${tally(total)}`);
    } catch (error) {
      fill(outcome);
      if (bar.value)
        error.message += ` The upload stopped partway, with ${number(total.added)} added. Uploading the file again is safe.`;
      if (!outcome.isConnected) toast(`${file.name}: ${error.message}`, "bad");
      throw error;
    } finally {
      removeEventListener("beforeunload", stay);
      done();
    }
  };
  return form(
    submit,
    field("CSV file", chooser, hint),
    fields,
    h(".actions", submitButton("Upload")),
    outcome,
  );
}

/** Yields each part's answer, and where in the file that part ends. */
async function* answers(path, query, bytes, store) {
  let start = 0;
  let part = { prefix: "", notes: query.notes };
  for (const end of partEnds(bytes)) {
    const answer = await call("POST", path, {
      query: { ...query, more: end < bytes.length || null, first_row: part.first_row, notes: part.notes },
      body: new Blob([part.prefix, bytes.subarray(start, end)]),
      store,
    });
    yield [answer, end];
    if (!answer.next_part) return;
    [start, part] = [end, answer.next_part];
  }
}

async function upload(path, query, file, total, progress) {
  // The user may pick another store while this runs.
  const store = session.storeId;
  const bytes = new Uint8Array(await file.arrayBuffer());
  let notes;
  // What a column of statuses means may show only in a later part, so the API looks the file over first.
  if (partEnds(bytes).next().value < bytes.length) {
    for await (const [answer] of answers(path, { ...query, survey: true }, bytes, store))
      notes = answer.next_part?.notes;
  }
  for await (const [answer, end] of answers(path, { ...query, notes }, bytes, store)) {
    total.added += answer.added;
    total.duplicates += answer.duplicates;
    total.skipped.push(...answer.skipped);
    total.rejected.push(...answer.rejected);
    total.reactivated += answer.reactivated ?? 0;
    for (const [type, count] of Object.entries(answer.by_type ?? {}))
      total.byType[type] = (total.byType[type] ?? 0) + count;
    progress(end);
  }
}

function stay(event) {
  event.preventDefault();
}

function tally({ added, duplicates, skipped, rejected }) {
  const left = skipped.length ? `${number(skipped.length)} skipped, ` : "";
  return `${number(added)} added, ${counted(duplicates, "duplicate")}, ${left}${number(rejected.length)} rejected.`;
}

function report(total) {
  const { skipped, rejected, reactivated, byType } = total;
  const types = Object.entries(byType).map(([type, count]) => `${SUPPRESSION_TYPES[type]}: ${number(count)}`);
  return [
    notice(rejected.length ? "warning" : "good", tally(total)),
    rejected.length > 0 && rowList("Rejected", rejected),
    skipped.length > 0 && [h("p", "Skipped, because of what the file says:"), rowList("Skipped", skipped)],
    types.length > 0 && h("p", `Added by reason. ${types.join(", ")}.`),
    reactivated > 0 && notice("warning", `Released before, and now suppressed again: ${number(reactivated)}.`),
  ];
}

function rowList(kind, rows) {
  const list = h("ul.rejected", { tabindex: 0, "aria-label": `${kind} rows` });
  const item = ({ row, error, reason }) => h("li", h("strong", `Row ${row}`), " ", h("span", error ?? reason));
  const showMore = () => {
    list.append(...rows.slice(list.childElementCount, list.childElementCount + ROWS_SHOWN).map(item));
    if (list.childElementCount === rows.length) fill(more);
  };
  const more = h(".actions", button(`Show more ${kind.toLowerCase()} rows`, showMore));
  showMore();
  return [list, more];
}
