#!/usr/bin/env bash
# debian.sh PREFIX FOLDER: packs an installed tree into a Debian package, and prints its path.
# LTTng's names stay in Sillage's private folder, so the package shares no file with LTTng's.
set -euo pipefail
umask 022

source=$(realpath "$(dirname "$0")/..")
prefix=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

root=debian/sillage
mkdir -p $root/{DEBIAN,lib/systemd/system,usr/lib/{systemd/user,sysusers.d},usr/share/doc/sillage}
cp -R "$prefix/." $root/usr
cp "$source"/packaging/systemd/system/* $root/lib/systemd/system
cp "$source"/packaging/systemd/user/* $root/usr/lib/systemd/user
cp "$source"/packaging/systemd/sysusers.conf $root/usr/lib/sysusers.d/sillage.conf
cp -R "$source"/{README.md,CHANGELOG.md,docs,examples} $root/usr/share/doc/sillage
cp "$source/LICENSE" $root/usr/share/doc/sillage/copyright
mv $root/usr/share/zsh/{site-functions,vendor-completions}
gzip -9n $root/usr/share/man/man1/*
chmod -R u=rwX,go=rX $root

version=$(sed -n 's/^Version: //p' $root/usr/lib/pkgconfig/sillage.pc)
architecture=$(dpkg --print-architecture)
echo "libsillage 1 sillage (>= $version)" >$root/DEBIAN/shlibs
echo "activate-noawait ldconfig" >$root/DEBIAN/triggers
cat >$root/DEBIAN/postinst <<'END'
#!/bin/sh
set -e
# Only the relay's unit has a use for its user.
if [ "$1" = configure ] && command -v systemd-sysusers >/dev/null; then
    systemd-sysusers sillage.conf
fi
END
chmod 755 $root/DEBIAN/postinst

mapfile -t binaries < <(find $root -type f -exec grep -lP '\A\x7fELF' -z -m1 {} +)
strip --strip-unneeded "${binaries[@]}"
printf 'Source: sillage\n\nPackage: sillage\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O -xsillage --warnings=0 -l$root/usr/lib/sillage/compat/lib \
    "${binaries[@]}")

cat >$root/DEBIAN/control <<END
Package: sillage
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Sillage} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk $root | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: bash-completion, babeltrace2
Section: devel
Priority: optional
Description: tracer for Linux programs and the kernel
 Sillage records user-space and kernel events into CTF traces, and reports
 where their time went. It takes LTTng's instrumentation and commands, and
 installs beside it.
END
(cd $root && find lib usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)

package=$folder/sillage_${version}_$architecture.deb
dpkg-deb --root-owner-group --build $root "$package" >/dev/null
echo "$package"
