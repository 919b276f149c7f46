// Made-up files to start from.

const record = `{
  "schema_version": "0.3",
  "resource_id": "backup-bucket",
  "name": "Database backup bucket",
  "kind": "object-storage",
  "status": "proposed",
  "description": "Off-site copies of the database.",
  "decision": {"status": "proposed"},
  "operational_refs": [{"name": "endpoint", "gap": "waits for reef-storage"}],
  "credential_handles": [{"name": "writer", "ref": "secret:platform/backup"}],
  "consumers": {"potential": ["rapp-postgres"], "actual": []}
}
`;

const view = `{
  "schema_version": "0.1",
  "reef_id": "reef-storage",
  "description": "Object storage that outlives the cluster.",
  "resources": [{"resource_id": "backup-bucket"}]
}
`;

/** @type {Record<string, string | Record<string, string>>} A text, or the files of a folder. */
export const examples = {
  "A record with faults": record
    .replace(`"status": "proposed",`, `"status": "ordered",`)
    .replace("of the database.", "in s3://example-copies/db.")
    .replace(`"consumers"`, `"ownr": "platform",\n  "consumers"`),
  "A valid record": record,
  "A 0.2 record to migrate": `{
  "schema_version": "0.2",
  "resource_id": "build-host",
  "name": "Build host",
  "kind": "server",
  "status": "active",
  "workload_ids": ["rapp-ci"],
  "rack": "B2"
}
`,
  "A reef view": view,
  "A data folder": {
    "reefs/reef-storage.json": view.replace(`"backup-bucket"}`, `"backup-bucket"}, {"resource_id": "archive"}`),
    "resources/backup-bucket.json": record,
  },
  "A server": `{
  "name": "atlas",
  "kind": "ssh",
  "gpus": [{"type": "a100", "count": 4, "mem_gb": 80}]
}
`,
  "A capture": `index, memory.used [MiB], memory.total [MiB], utilization.gpu [%]
0, 4 MiB, 81920 MiB, 0 %
1, 61440 MiB, 81920 MiB, 97 %
`,
  "A ledger":
    `{"alloc_id": "a-1", "op": "allocate", "server": "atlas", "pkg": "retrieval", "gpu_count": 2, "t": 1790000000}
{"alloc_id": "a-1", "op": "link", "run_id": "E3-001", "t": 1790000004}
{"alloc_id": "a-1", "op": "rel`,
};
