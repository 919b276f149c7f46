// Turns what a person drops or picks into files for the core.

/**
 * A file keeps its own bytes until it is edited.
 * @typedef {{path: string, text: string, bytes?: Uint8Array<ArrayBuffer>}} Opened
 */
/** @typedef {{path: string, file: File}} Picked */

const MAX_BYTES = 20 << 20;
const NOT_THE_USERS = /(^|\/)(\.git|node_modules)(\/|$)/;

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Picked[]>}
 */
async function walk(entry) {
  if (NOT_THE_USERS.test(entry.name)) return [];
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

const RECORD = /^(.*\/|)((?:resources|reefs)\/[^/.][^/]*)$/;
const PAPER = /^(.*?\/|)(budgets\.json|rates\.csv|(?:bills|closed)\/[^/.][^/]*\.json)$/;
const IN_STORE = /^(.*\/)(servers\.json|allocations\.jsonl)$/;

/**
 * The one folder that has files of some kind, if any has.
 * @type {(all: Picked[], pattern: RegExp, kind: string) => string | undefined}
 */
function folderOf(all, pattern, kind) {
  const seen = all.filter(({ path }) => !/(^|\/)\./.test(path));
  const folders = [...new Set(seen.flatMap(({ path }) => pattern.exec(path)?.[1] ?? []))].sort();
  if (folders.length > 1) {
    const [one, another] = folders.map((folder) => folder || "./");
    throw new Error(`That holds ${folders.length} ${kind}s, such as ${one} and ${another}. Open just one.`);
  }
  return folders[0];
}

/**
 * The files below a folder, under their paths from there.
 * @type {(all: Picked[], folder: string | undefined) => Picked[]}
 */
const below = (all, folder) =>
  all.flatMap(({ path, file }) =>
    folder !== undefined && path.startsWith(folder) ? { path: path.slice(folder.length), file } : []);

/** @param {Picked} picked */
async function read({ path, file }) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  return { path, bytes, text: new TextDecoder(encoding).decode(bytes) };
}

/**
 * Reads the files that berth would look at. The rest of a data folder is kept as it is, to be given back with them.
 * @param {Picked[]} given
 * @returns {Promise<{files: Opened[], rest: Picked[]}>}
 */
export async function open(given) {
  const all = given.filter(({ path }) => !NOT_THE_USERS.test(path));
  const data = below(all, folderOf(all, RECORD, "data folder") ?? folderOf(all, PAPER, "data folder"));
  const store = below(all, folderOf(all, IN_STORE, "store"));
  const isChecked = (/** @type {Picked} */ { path }) => [RECORD, PAPER].some((kind) => kind.exec(path)?.[1] === "");
  const wanted = new Map([
    ...data.filter(isChecked),
    ...store.filter(({ path }) => IN_STORE.exec(`/${path}`)?.[1] === "/"),
    ...all.filter(({ path }) => !path.includes("/")),
  ].map((one) => [one.path, one]));
  if (wanted.size === 0) throw new Error("That folder has no resources/*.json, reefs/*.json or budgets.json.");
  if ([...wanted.values()].reduce((sum, { file }) => sum + file.size, 0) > MAX_BYTES) {
    throw new Error("That is more than 20 MiB. Use the berth command for it.");
  }
  const files = await Promise.all([...wanted.values()].sort((a, b) => a.path.localeCompare(b.path)).map(read));
  return { files, rest: data.filter(({ path }) => !wanted.has(path)) };
}
