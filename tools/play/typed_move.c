#include "tools/play/typed_move.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/number.h"
#include "common/base/text.h"

bool typed_move_read(TypedMove *move, FILE *input, int first, int choices) {
    *move = (TypedMove){.action = -1};
    char *line = NULL;
    size_t room = 0;
    ssize_t length = getline(&line, &room, input);
    if (length >= 0) {
        while (length > 0 && isspace((unsigned char)line[length - 1])) line[--length] = '\0';
        text_copy(move->text, sizeof move->text, line + strspn(line, " \t"));
        text_make_printable(move->text);
        move->quits = text_equal(move->text, "q") || text_equal(move->text, "quit");
        int64_t number = 0;
        if (number_read_int(&number, move->text) && number >= first && number < first + choices)
            move->action = (int)(number - first);
    }
    free(line);
    return length >= 0;
}
