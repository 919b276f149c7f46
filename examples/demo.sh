#!/bin/sh
# Walks the main job on a scratch store, with the made-up lab of this folder.
set -eu
cd "$(dirname "$0")"
PATH="$PWD/../bin:$PATH"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset BERTH_URL BERTH_STORE BERTH_HERE CUDA_VISIBLE_DEVICES
export BERTH_OUTPUTS_ROOT="$scratch" BERTH_DATA=data BERTH_USER=demo BERTH_CONFIG=/dev/null

say() { printf '\n# %s\n' "$*"; }
run() { printf '\n$ berth %s\n' "$*"; berth --format table "$@" 2>&1; }

# The lab has a month behind it.
mkdir "$scratch/_resources"
cp september.jsonl "$scratch/_resources/allocations.jsonl"

say 'Register a workstation, an ssh box and a Slurm cluster.'
run register --file servers.json

say 'Record what their GPUs are doing. On a real machine, use --probe.'
now=$(date +%s)
run snapshot --server desk --from captures/desk.csv --taken-at "$now"
run snapshot --server atlas --from captures/atlas.csv --taken-at "$now"
run snapshot --server hpc --from captures/hpc.txt --taken-at "$now"

say 'Run a job on this machine, which is desk. berth-run books a free GPU, and releases it at the end.'
job='echo training on GPU $CUDA_VISIBLE_DEVICES'
printf "\n\$ berth-run --pkg retrieval --exp E2 -- sh -c '%s'\n" "$job"
berth-run --no-probe --pkg retrieval --exp E2 -- sh -c "$job"
run history --limit 1

say 'Ask where two large GPUs are free, and book them as a launch script would.'
run recommend --gpu-count 2 --min-mem-gb 40
printf '\n$ eval "$(berth allocate --server atlas --pkg retrieval --exp E3 --gpu-count 2 --format env)"\n'
eval "$(berth allocate --server atlas --pkg retrieval --exp E3 --gpu-count 2 --format env)"
printf '$ echo "$CUDA_VISIBLE_DEVICES"\n%s\n' "$CUDA_VISIBLE_DEVICES"

say 'Three more do not fit, so they are refused.'
if run allocate --server atlas --pkg captioning --exp P4 --gpu-count 3; then exit 1; fi

say 'Link the booking to its run, look at the lab, and release.'
run link --alloc "$BERTH_ALLOC" --run-id E3-001
run status
run release --alloc "$BERTH_ALLOC" --outcome COMPLETED

say 'The inventory knows what atlas costs, and the ledger who used it.'
run usage --month 2026-09
run cost --month 2026-09
