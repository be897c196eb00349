#!/bin/sh
# Usage: embed/python.sh FILE.py...
# Prints C source that defines `python_sources`, the table of actor/env/python/interpreter.h.
set -eu

printf '// Made by tools/embed/python.sh.\n#include "actor/env/python/interpreter.h"\n\n'
echo 'const PythonSource python_sources[] = {'
for file in "$@"; do
    bytes=$(od -An -v -to1 "$file")
    printf '    {"%s", ""\n' "$(basename "$file" .py)"
    echo "$bytes" | sed 's/ /\\/g; s/.*/     "&"/'
    echo '    },'
done
printf '    {NULL, NULL},\n};\n'
