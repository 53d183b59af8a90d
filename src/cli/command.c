#include "cli/command.h"

#include "present/terminal.h"

int command_fail(int status, const Error *error)
{
    terminal_print(stderr, STYLE_PLAIN, "toposweep: %s\n", error->text);
    return status;
}
