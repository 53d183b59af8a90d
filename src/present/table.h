/* Aligned columns for a terminal. Add cells row by row without checking, then print once:
 *
 *     Table table = {.alignment = "lr", .indent = 2};
 *     table_heading(&table, "node\tGB/s");
 *     table_cell(&table, STYLE_PLAIN, "%s", name);
 *     table_cell(&table, STYLE_BAD, "%.1f", rate);
 *     table_end_row(&table);
 *     return table_print(stream, &table, error);
 */
#pragma once

#include "present/terminal.h"

typedef struct {
    char *text;
    Style style;
    size_t column;
} TableCell;

typedef struct {
    const char *alignment; /* l or r for each column; the last serves for all that follow */
    int indent;
    TableCell *cells;
    size_t count;
    size_t next_column;
    size_t column_count;
    bool failed;
} Table;

/* The text is printed as by terminal_print. */
void table_cell(Table *table, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
void table_end_row(Table *table);
/* A row of titles, separated by tabs. */
void table_heading(Table *table, const char *titles);
/* Releases the cells, also on failure. */
int table_print(FILE *stream, Table *table, Error *error);
