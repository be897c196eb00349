#!/bin/sh
# Usage: install.sh install BUILD | uninstall
# Installs what BUILD holds under $DESTDIR$PREFIX, or removes it. It runs from the root of the tree.
set -eu
umask 022

# What an install has made, oldest first, from PREFIX. A directory ends with a slash.
MANIFEST=lib/rondo/installed-files

refuse() {
    echo "install.sh: $1" >&2
    exit 2
}

# Not every shell expands the tilde in `make install PREFIX=~/.local`.
expand_home() {
    case $1 in
    \~ | \~/*) printf '%s\n' "$HOME${1#\~}" ;;
    *) printf '%s\n' "$1" ;;
    esac
}

note() { echo "$1" >>"$top/$MANIFEST"; }

make_directory() {
    [ ! -d "$top/$1" ] || return 0
    make_directory "$(dirname "$1")"
    mkdir "$top/$1"
    note "$1/"
}

# Makes room for a file. Removing the old one lets a program that is running go on.
claim() {
    make_directory "$(dirname "$1")"
    rm -f "$top/$1"
    note "$1"
}

# put MODE SOURCE FILE
put() {
    claim "$3"
    install -m "$1" "$2" "$top/$3"
}

begin_manifest() {
    made=''
    for directory in lib lib/rondo; do
        [ -d "$top/$directory" ] || made="$made $directory/"
    done
    if ! mkdir -p "$top/lib/rondo" || ! touch "$top/$MANIFEST"; then
        refuse "cannot write to $top; use sudo, or another PREFIX such as ~/.local"
    fi
    for entry in $made $MANIFEST; do note "$entry"; done
}

# A directory that has gained someone else's files stays.
remove_all() {
    entries=$(tac "$top/$MANIFEST")
    printf '%s\n' "$entries" | while IFS= read -r entry; do
        case $entry in
        '') ;;
        */) [ ! -d "$top/$entry" ] || rmdir --ignore-fail-on-non-empty "$top/$entry" ;;
        *) rm -f "$top/$entry" ;;
        esac
    done
}

# Other software may have a `learner` or an `actor` too.
check_names_are_free() {
    for name in learner actor; do
        for file in bin/$name share/man/man1/$name.1 share/bash-completion/completions/$name; do
            [ -e "$top/$file" ] || [ -L "$top/$file" ] || continue
            grep -qsxF "$file" "$top/$MANIFEST" ||
                refuse "make install did not put $top/$file there; move it, or give another PREFIX"
        done
    done
}

# The programs look for each other, and for the CUDA back end, in their own directory.
put_programs() {
    for program in rondo learner actor; do
        put 755 "$build/bin/$program" "lib/rondo/$program"
        claim "bin/$program"
        ln -s "../lib/rondo/$program" "$top/bin/$program"
    done
    back_end=lib/rondo/librondo_cuda.so
    [ ! -e "$build/$back_end" ] || put 644 "$build/$back_end" $back_end
}

write_pkg_config() {
    printf 'prefix=%s\n' "$(printf %s "$prefix" | sed "s/[ \"'#\\\\]/\\\\&/g")"
    cat <<END
includedir=\${prefix}/include

Name: Rondo
Description: The header for an environment plug-in, which links nothing of Rondo's
Version: $version
Cflags: -I\${includedir}
END
}

# The man pages of the commands that train also list what their --help only points to.
write_presets_and_settings() {
    printf '\nPresets:\n' && "$build/bin/rondo" presets | sed 's/^/  /'
    echo && "$build/bin/rondo" settings
}

# Every --help, then the presets and the settings, each under a line "@ KIND NAME".
write_help() {
    echo "@ command rondo" && "$build/bin/rondo" --help
    for command in $("$build/bin/rondo" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][^ ]*\) .*/\1/p'); do
        echo "@ command rondo-$command" && "$build/bin/rondo" "$command" --help
        [ "$command" != train ] || write_presets_and_settings
    done
    for program in learner actor; do
        echo "@ command $program" && "$build/bin/$program" --help
        [ "$program" != learner ] || write_presets_and_settings
    done
    echo "@ presets" && "$build/bin/rondo" presets
    echo "@ settings" && "$build/bin/rondo" settings
}

# These are made before anything is touched, so that a failure leaves an earlier install as it is.
generate() {
    write_pkg_config >"$scratch/rondo.pc"
    write_help >"$scratch/help"
    awk -f tools/make/install/words.awk "$scratch/help" >"$scratch/completion"
    cat tools/make/install/completion.bash >>"$scratch/completion"
    (cd "$scratch" && VERSION=$version DOCS=$prefix/share/doc/rondo \
        awk -f "$OLDPWD/tools/make/install/man.awk" help)
}

put_the_rest() {
    put 644 "$build/include/rondo/env.h" include/rondo/env.h
    put 644 "$scratch/rondo.pc" share/pkgconfig/rondo.pc
    for page in "$scratch"/*.1; do put 644 "$page" "share/man/man1/${page##*/}"; done
    # bash-completion loads the file that has the command's name.
    for name in rondo learner actor; do
        put 644 "$scratch/completion" share/bash-completion/completions/$name
    done
    find README.md docs -type f | sort | while IFS= read -r page; do
        put 644 "$page" "share/doc/rondo/$page"
    done
}

prefix=$(expand_home "${PREFIX:-/usr/local}")
case $prefix in /*) ;; *) refuse "PREFIX must be an absolute path, not \"$prefix\"" ;; esac
prefix=${prefix%/}
top=$(expand_home "${DESTDIR:-}")$prefix

case "${1:-} $#" in
"install 2")
    build=$2
    version=$("$build/bin/rondo" --version)
    version=${version#rondo }
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    check_names_are_free
    generate
    [ ! -w "$top/$MANIFEST" ] || remove_all
    begin_manifest
    put_programs
    put_the_rest
    [ -e "$top/$back_end" ] && device='the CPU and CUDA' || device='the CPU alone'
    printf 'Installed Rondo %s in %s, for %s.\n' "$version" "$top" "$device"
    ;;
"uninstall 1")
    [ -e "$top/$MANIFEST" ] ||
        refuse "make install has put nothing in $top; give the same PREFIX and DESTDIR as then"
    [ -w "$top/$MANIFEST" ] || refuse "cannot write to $top; use sudo"
    remove_all
    printf 'Removed Rondo from %s.\n' "$top"
    ;;
*) refuse "usage: install.sh install BUILD | uninstall" ;;
esac
