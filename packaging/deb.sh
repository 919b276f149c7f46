#!/bin/sh
# Turns each Linux archive in dist/ into a Debian package, with debhelper. `make deb` runs it.
set -eu
version=$1
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for archive in dist/berth_"$version"_linux_*.tar.gz; do
  name=$(basename "$archive" .tar.gz)
  tar -xzf "$archive" -C "$stage"
  cp -R packaging/debian "$stage/$name/"
  cp LICENSE "$stage/$name/debian/copyright"
  cat >"$stage/$name/debian/changelog" <<END
berth ($version) stable; urgency=medium

  * Release $version. See CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' packaging/debian/control)  $(date -R)
END
  (cd "$stage/$name" && dpkg-buildpackage --build=binary --no-sign --no-check-builddeps --host-arch "${name##*_}")
done

cp "$stage"/*.deb dist/
cd dist
sha256sum berth_*.deb >>SHA256SUMS
