#!/bin/sh
# Usage: embed/page.sh FILE...
# Prints C source that defines a string for each file: `page_css` for page.css.
set -eu

echo '// Made by tools/embed/page.sh.'
for file in "$@"; do
    bytes=$(od -An -v -to1 "$file")
    echo "const char $(basename "$file" | tr . _)[] = \"\""
    echo "$bytes" | sed 's/ /\\/g; s/.*/    "&"/'
    echo ';'
done
