#!/usr/bin/env node
// The model alternate host: a call on each line of stdin, its answer on a line of stdout.
//
//   berth conformance --adapter "node adapter.js [berth-core.wasm]"

import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { load } from "./berth.js";

const engine = await load(process.argv[2] ? pathToFileURL(process.argv[2]) : undefined);
for await (const line of createInterface({ input: process.stdin })) {
  process.stdout.write(Buffer.concat([await engine.exchange(Buffer.from(line)), Buffer.from("\n")]));
}
