#!/bin/sh
# Packs an archive for each platform into dist/. `make dist` runs it, with bin/ built. PLATFORMS narrows the targets.
set -eu
version=$1
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -f dist/berth_*

# What every archive has. The manual keeps its paths, and brings along all that it links to.
common=$stage/common
mkdir -p "$common/completions" "$common/man"
tar -cf - LICENSE README.md CHANGELOG.md CONTRIBUTING.md docs examples packaging/*.service schemas/*.json \
  conformance/README.md conformance/cases hosts/skill/research-resource hosts/wasm/js | tar -xf - -C "$common"
cp bin/berth-core.wasm "$common"
for shell in bash zsh fish; do bin/berth completion $shell >"$common/completions/berth.$shell"; done
bin/berth man >"$common/man/berth.1"
bin/berth-run --man >"$common/man/berth-run.1"
bin/berthd --man >"$common/man/berthd.1"

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
  os=${platform%/*} arch=${platform#*/}
  name=berth_${version}_${os}_$arch
  cp -R "$common" "$stage/$name"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -tags urfave_cli_no_docs \
    -ldflags '-s -w' -o "$stage/$name/" ./hosts/cli/berth...
  # Windows has read .tar.gz since 10, so one format serves all.
  tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
done

cp bin/berth-core.wasm dist/
cd dist
if command -v sha256sum >/dev/null; then sum=sha256sum; else sum='shasum -a 256'; fi
$sum berth_*.tar.gz berth-core.wasm "berth-core-$version.tgz" >SHA256SUMS
cat SHA256SUMS
