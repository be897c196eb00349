#!/bin/sh
# Usage: deb.sh BUILD [DIRECTORY]
# Packs what BUILD holds into rondo_VERSION_ARCH.deb, in DIRECTORY or else in BUILD. It needs no root.
set -eu
umask 022

if [ $# != 1 ] && [ $# != 2 ]; then
    echo "usage: deb.sh BUILD [DIRECTORY]" >&2
    exit 2
fi
build=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/debian/rondo
programs=$root/usr/lib/rondo

DESTDIR=$root PREFIX=/usr sh tools/make/install/install.sh install "$build" >/dev/null
rm "$programs/installed-files" # dpkg keeps its own list
strip --strip-debug "$programs"/*
gzip -9n "$root"/usr/share/man/man1/*.1

# The back end leaves this machine's toolkit behind. It is loaded only for a GPU, so the package does
# not depend on cuBLAS.
if [ -e "$programs/librondo_cuda.so" ]; then
    patchelf --set-rpath /usr/local/cuda/lib64:/opt/cuda/lib64 "$programs/librondo_cuda.so"
    gpu="Training on a GPU needs NVIDIA's driver and $(patchelf --print-needed \
        "$programs/librondo_cuda.so" | grep 'cublas\.')."
else
    gpu="This build trains on the CPU alone."
fi

# dpkg-shlibdeps finds the package, and its oldest release, for each symbol that the programs use.
mkdir "$root/DEBIAN"
touch "$scratch/debian/control"
depends=$(cd "$scratch" && dpkg-shlibdeps -O "$programs/rondo" "$programs/learner" "$programs/actor")

# To dpkg, 0.2.0~dev comes before 0.2.0.
version=$("$build/bin/rondo" --version | sed 's/^rondo //; s/-/~/g')
architecture=$(dpkg --print-architecture)
cat >"$root/DEBIAN/control" <<END
Package: rondo
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Local build} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: bash-completion, python3-venv
Section: science
Priority: optional
Description: reinforcement-learning trainer
 Actor processes step environments on CPUs and send their transitions to one
 learner. A run repeats bit for bit, through any crash.
 .
 $gpu
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$root/DEBIAN/md5sums"

package=${2:-$build}/rondo_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$scratch/package.deb" >/dev/null
mv "$scratch/package.deb" "$package"
echo "$package: $(($(wc -c <"$package") / 1000)) kB. $gpu"
