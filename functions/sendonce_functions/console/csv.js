// Where to cut a CSV file into parts that the API takes. Only the API reads CSV. It says what to put in front
// of the next part, so any line break will do. The Python client cuts at the same places.

// Well under the API's 10,000 rows and 4 MB, so that each call is short and the progress bar moves.
const PART_ROWS = 2000;
const PART_BYTES = 2_000_000;

const [CR, LF] = new TextEncoder().encode("\r\n");

export function* partEnds(bytes) {
  let start = 0;
  let lines = 0;
  for (let end = 1; end < bytes.length; end++) {
    const endsLine = bytes[end - 1] === LF || (bytes[end - 1] === CR && bytes[end] !== LF);
    if (endsLine && (++lines === PART_ROWS || end - start >= PART_BYTES)) {
      yield end;
      start = end;
      lines = 0;
    }
  }
  yield bytes.length;
}
