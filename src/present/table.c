#include "present/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { GAP = 2 };

void table_cell(Table *table, Style style, const char *format, ...)
{
    Error unused;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    TableCell *cell = text ? APPEND(table->cells, table->count, &unused) : NULL;
    if (!cell) {
        free(text);
        table->failed = true;
        return;
    }
    *cell = (TableCell){text, style, table->next_column++};
    if (table->next_column > table->column_count)
        table->column_count = table->next_column;
}

void table_end_row(Table *table)
{
    table->next_column = 0;
}

void table_heading(Table *table, const char *titles)
{
    for (bool more = true; more;) {
        size_t length = strcspn(titles, "\t");
        table_cell(table, STYLE_BOLD, "%.*s", (int)length, titles);
        more = titles[length] != '\0';
        titles += length + more;
    }
    table_end_row(table);
}

static void print_cells(FILE *stream, const Table *table, const size_t *widths)
{
    size_t last_rule = strlen(table->alignment) - 1;
    size_t owed = 0; /* spaces are written only before text, so no line ends in them */
    for (size_t i = 0; i < table->count; i++) {
        const TableCell *cell = &table->cells[i];
        size_t spare = widths[cell->column] - terminal_width(cell->text);
        bool right = table->alignment[cell->column < last_rule ? cell->column : last_rule] == 'r';
        owed = (cell->column == 0 ? (size_t)table->indent : owed + GAP) + (right ? spare : 0);
        if (*cell->text) {
            fprintf(stream, "%*s", (int)owed, "");
            terminal_print(stream, cell->style, "%s", cell->text);
            owed = 0;
        }
        owed += right ? 0 : spare;
        if (i + 1 == table->count || cell[1].column == 0)
            fputc('\n', stream);
    }
}

int table_print(FILE *stream, Table *table, Error *error)
{
    size_t *widths =
        table->failed ? NULL : memory_array(table->column_count, sizeof *widths, error);
    for (size_t i = 0; widths && i < table->count; i++) {
        size_t width = terminal_width(table->cells[i].text);
        if (width > widths[table->cells[i].column])
            widths[table->cells[i].column] = width;
    }
    if (widths)
        print_cells(stream, table, widths);
    int status = widths ? 0 : error_set(error, "out of memory for a table");
    free(widths);
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i].text);
    free(table->cells);
    *table = (Table){.alignment = table->alignment, .indent = table->indent};
    return status;
}
