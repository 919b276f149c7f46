// Turns what a person drops or picks into files for the core.

/**
 * A file keeps its own bytes until it is edited.
 * @typedef {{path: string, text: string, bytes?: Uint8Array<ArrayBuffer>}} Opened
 */
/** @typedef {{path: string, file: File}} Picked */

const MAX_BYTES = 20 << 20;

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Picked[]>}
 */
async function walk(entry) {
  if (entry.name.startsWith(".") || entry.name === "node_modules") return [];
  if (entry.isFile) {
    const leaf = /** @type {FileSystemFileEntry} */ (entry);
    const file = await new Promise((resolve, reject) => leaf.file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return found;
    found.push(...(await Promise.all(batch.map(walk))).flat());
  }
}

/** @param {FileList | null} list */
export const picked = (list) => [...(list ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** @param {DataTransfer} transfer */
export async function dropped(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  return entries.length > 0 ? (await Promise.all(entries.map(walk))).flat() : picked(transfer.files);
}

const IN_DATA_FOLDER = /^(.*\/|)((?:resources|reefs)\/[^/.][^/]*)$/;
const IN_STORE = /^(.*\/)(servers\.json|allocations\.jsonl)$/;

/**
 * The files of one kind of folder, under the paths that berth would give them.
 * @type {(all: Picked[], pattern: RegExp, kind: string) => Picked[]}
 */
function filesOfOne(all, pattern, kind) {
  const found = all.flatMap(({ path, file }) => {
    const [, folder, own] = pattern.exec(path) ?? [];
    return own ? [{ folder, path: own, file }] : [];
  });
  const folders = [...new Set(found.map(({ folder }) => folder || "./"))].sort();
  if (folders.length > 1) {
    throw new Error(`That holds ${folders.length} ${kind}s, such as ${folders[0]} and ${folders[1]}. Open just one.`);
  }
  return found;
}

/**
 * Of a folder, only the files that berth would look at are kept.
 * @param {Picked[]} all
 * @returns {Promise<Opened[]>}
 */
export async function open(all) {
  const wanted = [
    ...filesOfOne(all, IN_DATA_FOLDER, "data folder"),
    ...filesOfOne(all, IN_STORE, "store"),
    ...all.filter(({ path }) => !path.includes("/")),
  ];
  if (wanted.length === 0) throw new Error("That folder has no resources/*.json or reefs/*.json.");
  if (wanted.reduce((sum, { file }) => sum + file.size, 0) > MAX_BYTES) {
    throw new Error("That is more than 20 MiB. Use the berth command for it.");
  }
  return Promise.all(
    wanted
      .sort((a, b) => a.path.localeCompare(b.path))
      .map(async ({ path, file }) => {
        const bytes = new Uint8Array(await file.arrayBuffer());
        const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
        return { path, bytes, text: new TextDecoder(encoding).decode(bytes) };
      }),
  );
}
