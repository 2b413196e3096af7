// The page's numbers: unpacking them, and choosing those that a view has room for.

// Undoes `_packed` of _charts.py.
async function unpack([size, text]) {
  const letters = atob(text);
  const packed = new Uint8Array(letters.length);
  for (let n = 0; n < letters.length; n++) packed[n] = letters.charCodeAt(n);
  const inflater = new DecompressionStream("deflate");
  const writer = inflater.writable.getWriter();
  writer.write(packed);
  writer.close();
  const byByte = new Uint8Array(await new Response(inflater.readable).arrayBuffer());
  const bytes = new Uint8Array(byByte.length);
  const count = bytes.length / size;
  for (let byte = 0; byte < size; byte++)
    for (let n = 0; n < count; n++) bytes[n * size + byte] = byByte[byte * count + n];
  return new (size == 4 ? Float32Array : Float64Array)(bytes.buffer);
}

// Returns the first position of `sorted` whose value is at least `value`.
function search(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const positions = (first, last) => Array.from({ length: last - first }, (_, n) => first + n);

// Returns the positions of the lowest and highest value in each of `buckets` equal
// stretches of time. A NaN that ends a stretch is kept, so that a line breaks there.
function extremes(times, values, first, last, buckets) {
  const width = (times[last - 1] - times[first]) / buckets || 1;
  const kept = new Set([first]);
  for (let n = first; n < last; ) {
    const end = times[n] + width;
    let [low, high] = [-1, -1];
    for (; n < last && times[n] < end; n++) {
      if (Number.isNaN(values[n])) continue;
      if (low < 0 || values[n] < values[low]) low = n;
      if (high < 0 || values[n] > values[high]) high = n;
    }
    if (low >= 0) kept.add(Math.min(low, high)).add(Math.max(low, high));
    if (Number.isNaN(values[n - 1])) kept.add(n - 1);
  }
  return [...kept.add(last - 1)];
}

// Returns the positions of a mark to draw between two times, on so many pixels.
function visible(mark, range, pixels) {
  const { x, y, close } = mark.data;
  // A line goes on to the next point outside the view.
  const beyond = mark.kind == "Line" || mark.kind == "Band" ? 1 : 0;
  const first = Math.max(search(x, range[0]) - beyond, 0);
  const last = Math.min(search(x, range[1] + 0.001) + beyond, x.length);
  // Each marker and bar is an element of its own, which makes them slow to draw.
  const buckets = { Points: pixels / 4, Bars: pixels / 4 }[mark.kind] ?? pixels / 1.5;
  const most = mark.kind == "Points" ? 1500 : 2 * buckets;
  if (last - first <= most) return { rows: positions(first, last), crowded: false };
  return { rows: extremes(x, y ?? close ?? mark.data.high, first, last, buckets), crowded: true };
}
