#!/bin/sh
# Usage: embed/presets.sh FILE.ini...
# Prints C source that defines `presets`, the table of learner/settings/presets.h.
set -eu

# Every byte is an octal escape, so that no content can end the string or form a trigraph.
print_string() {
    od -An -v -to1 | sed 's/ /\\/g; s/.*/     "&"/'
}

printf '// Made by tools/embed/presets.sh.\n#include <stddef.h>\n\n#include "learner/settings/presets.h"\n\n'
echo 'const Preset presets[] = {'
for file in "$@"; do
    if [ ! -f "$file" ] || [ ! -r "$file" ]; then
        echo "embed/presets.sh: cannot read $file" >&2
        exit 2
    fi
    echo '    {""'
    printf %s "$(basename "$file" .ini)" | print_string
    echo '     , ""'
    print_string <"$file"
    echo '    },'
done
printf '    {NULL, NULL},\n};\n'
