#!/bin/sh
# Usage: embed.sh strings FILE... | embed.sh table HEADER 'TYPE NAME' FILE...
# Prints C source that holds the files: a string for each, `page_css` for page.css; or one table,
# with a row of each file's name without its extension and its text, and then a row of NULLs.
set -eu

# Every byte is an octal escape, so that no content can end the string or form a trigraph.
print_string() {
    bytes=$(od -An -v -to1)
    echo "$bytes" | sed 's/ /\\/g; s/.*/    "&"/'
}

echo '// Made by tools/make/embed.sh.'
if [ "$1" = strings ]; then
    shift
    for file; do
        echo "const char $(basename "$file" | tr . _)[] ="
        print_string <"$file"
        echo ';'
    done
else
    printf '#include "%s"\n\nconst %s[] = {\n' "$2" "$3"
    shift 3
    for file; do
        echo '{'
        printf %s "$(basename "${file%.*}")" | print_string
        echo ','
        print_string <"$file"
        echo '},'
    done
    echo '{0}};'
fi
