#include "tools/launch/streams.h"

#include <sys/stat.h>

bool argument_is_stream(const Argument *item) {
    struct stat info;
    return !item->name && stat(item->value, &info) == 0 && !S_ISREG(info.st_mode) &&
           !S_ISDIR(info.st_mode);
}

bool streams_refuse(const Arguments *arguments, const char *reader, Error *err) {
    for (const Argument *item = arguments->items; item < arguments->items + arguments->count;
         item++)
        if (argument_is_stream(item))
            return bad_input(err, "each %s reads %.200s, so it must be an ordinary file", reader,
                             item->value);
    return true;
}
