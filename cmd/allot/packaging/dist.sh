#!/bin/sh
# Packs bin/allot as a tarball and a .deb in dist/. Run it from the repository's root.
set -eu
umask 022
version=${1#v} here=cmd/allot/packaging
name=allot-$version-$(go env GOOS)-$(go env GOARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p dist

"$here/stage.sh" "$work/$name"
tar --owner=0 --group=0 --sort=name -C "$work" -czf "dist/$name.tar.gz" "$name"

# In Debian's order 1.0.0~rc1 comes before 1.0.0, and a build without a tag before every release.
# Such builds are in the order of their counts of commits.
case $version in
  [0-9]*.*) version=$(echo "$version" | sed -E 's/-(alpha|beta|rc)/~\1/; s/-/+/g') ;;
  *) version=0~$(git rev-list --count HEAD 2>/dev/null || echo 0)+$(echo "$version" | tr - +) ;;
esac
root=$work/root architecture=$(dpkg --print-architecture)
mkdir -p "$root/DEBIAN" "$root/etc/allot"
mv "$work/$name" "$root/usr"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
install -m 644 "$here/allot.toml" "$root/etc/allot"
install -m 600 "$here/agent.env" "$root/etc/allot"
install -m 755 "$here"/debian/* "$root/DEBIAN"
printf '%s\n' /etc/allot/allot.toml /etc/allot/agent.env >"$root/DEBIAN/conffiles"
cat >"$root/DEBIAN/control" <<CONTROL
Package: allot
Version: $version
Architecture: $architecture
Maintainer: ${MAINTAINER:-allot}
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), systemd
Section: admin
Priority: optional
Description: run a shared GPU cluster from the browser
 The server, the node agent and the command line, in one program.
CONTROL
dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "dist/allot_${version}_$architecture.deb" >/dev/null
ls "dist/$name.tar.gz" "dist/allot_${version}_$architecture.deb"
