#!/bin/sh
# Packs a release into dist/. `make dist` runs it, with the module and bin/berth built. PLATFORMS narrows the targets.
set -eu
version=$1
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
out=$PWD/dist
rm -f "$out"/berth_*

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
  os=${platform%/*} arch=${platform#*/}
  name=berth_${version}_${os}_$arch
  dir=$stage/$name
  mkdir -p "$dir/completions"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -tags urfave_cli_no_docs -o "$dir/" \
    -ldflags "-s -w -X github.com/berth/berth/hosts/cli/internal/option.Version=$version" ./hosts/cli/berth...
  for shell in bash zsh fish; do bin/berth completion $shell >"$dir/completions/berth.$shell"; done
  bin/berth man >"$dir/berth.1"
  cp LICENSE README.md bin/berth-core.wasm "$dir"
  # Windows has read .tar.gz since 10, so one format serves all.
  tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
done

cp bin/berth-core.wasm "$out"
cd "$out"
if command -v sha256sum >/dev/null; then sum=sha256sum; else sum='shasum -a 256'; fi
$sum berth_*.tar.gz berth-core.wasm "berth-core-$version.tgz" >SHA256SUMS
cat SHA256SUMS
