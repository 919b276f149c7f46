// Packs files into one download. No browser can write a zip file by itself.

/**
 * Lays out numbers as the zip format does.
 * @param {...[size: 2 | 4, value: number]} fields
 */
function littleEndian(...fields) {
  const bytesOf = (/** @type {[number, number]} */ [size, value]) =>
    Array.from({ length: size }, (_, i) => (value >>> (8 * i)) & 0xff);
  return new Uint8Array(fields.flatMap(bytesOf));
}

/**
 * A gzip stream has all that a zip entry needs: ten bytes, the deflated data, its checksum and its size.
 * @param {Blob} content
 */
async function deflate(content) {
  const gzip = await new Response(content.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  return { data: gzip.slice(10, -8), checksum: new DataView(gzip).getUint32(gzip.byteLength - 8, true) };
}

/** @param {{path: string, content: Blob}[]} files */
export async function zip(files) {
  const [VERSION, UTF8_NAMES, DEFLATED] = [20, 0x800, 8];
  const today = new Date();
  const date = ((today.getFullYear() - 1980) << 9) | ((today.getMonth() + 1) << 5) | today.getDate();
  const [entries, directory] = /** @type {Blob[][]} */ ([[], []]);
  let offset = 0;
  for (const { path, content } of files) {
    const name = new TextEncoder().encode(path);
    const { data, checksum } = await deflate(content);
    const facts = littleEndian([2, VERSION], [2, UTF8_NAMES], [2, DEFLATED], [2, 0], [2, date],
      [4, checksum], [4, data.byteLength], [4, content.size], [2, name.length], [2, 0]);
    const place = littleEndian([2, 0], [2, 0], [2, 0], [4, 0], [4, offset]);
    const entry = new Blob(["PK\x03\x04", facts, name, data]);
    entries.push(entry);
    directory.push(new Blob(["PK\x01\x02", littleEndian([2, VERSION]), facts, place, name]));
    offset += entry.size;
  }
  const size = new Blob(directory).size;
  const end = littleEndian([2, 0], [2, 0], [2, files.length], [2, files.length], [4, size], [4, offset], [2, 0]);
  return new Blob([...entries, ...directory, "PK\x05\x06", end]);
}
