// Tables write a list of words as one string, such as "0|none".
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool word_is_listed(const char *word, const char *list, const char *separator) {
    for (;; list++) {
        size_t length = strcspn(list, separator);
        if (length == strlen(word) && strncmp(list, word, length) == 0) return true;
        list += length;
        if (!*list) return false;
    }
}
