import assert from "node:assert/strict";
import { createReadStream, readFileSync } from "node:fs";
import { load } from "../js/berth.js";

const berth = await load(readFileSync(process.argv[2]));
const servers = [{ name: "s", kind: "ssh", gpus: [{ type: "t4", count: 1 }] }];
const world = { now: 1791000000, user: "u", nonce: "000000000001", servers };
const held = '{"op": "allocate", "alloc_id": "a", "server": "s", "gpu_count": 1, "gpu_ids": ["0"], "t": 1}\n';
const job = { pkg: "p", exp: "e" };

for (const ledger of [held, Buffer.from(held), () => [...Buffer.from(held)].map((byte) => Uint8Array.of(byte))]) {
  assert.equal((await berth.decide("allocate", job, { ...world, ledger })).reasons[0].code, "capacity");
  assert.equal((await berth.decide("history", {}, { ...world, ledger })).result.total, 1);
}
assert.equal((await berth.decide("history", {}, { ...world, ledger: "" })).result.total, 0);

const ledger = () => createReadStream("../../examples/september.jsonl");
assert.equal((await berth.decide("usage", { month: "2026-09" }, { ...world, ledger })).result.gpu_hours, 78);

const state = await berth.fold(undefined, Buffer.from(held));
const { result } = await berth.call("fold", { data: held });
assert.throws(() => state.state, /itself the state/);
assert.throws(() => result.state, /itself the state/);
for (const wrong of [undefined, null, {}, state, () => [held]]) {
  await assert.rejects(berth.decide("allocate", job, { ...world, ledger: wrong }), TypeError);
}

// A host that keeps the state itself goes on as before.
const kept = JSON.parse(JSON.stringify(state));
assert.equal((await berth.call("allocate", job, { ...world, ledger: kept })).ok, false);
assert.ok((await berth.call("history", {}, { ...world, ledger: state })).replay);
console.log("all held");
