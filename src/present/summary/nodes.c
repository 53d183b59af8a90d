#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/statistics.h"
#include "present/summary/parts.h"

enum { COLUMN_LIMIT = 10, LISTED_LIMIT = 256, SHORT_LIST = 32 };

typedef struct {
    const char *titles[2];
    const Metric *metric;
    double *values; /* by node */
    double usual;
    bool partners_too; /* a poor figure may be one partner's doing */
} Column;

typedef struct {
    uint32_t id;
    size_t failures;
    double standing; /* the sum of its figures' shortfalls from the usual ones; 0 at best */
} Row;

typedef struct {
    const Summary *summary;
    Column columns[COLUMN_LIMIT];
    size_t column_count;
    Row *rows;
} Overview;

/* A column without any figure is left out. */
static int add_column(Overview *overview, Column column, const Cells *cells, Grouping grouping,
                      bool worst)
{
    const Summary *summary = overview->summary;
    size_t count = summary->result->matrix.node_count;
    Range *ranges = ranges_of(summary->result, cells, grouping, summary->error);
    column.values = memory_array(2 * count, sizeof(double), summary->error);
    size_t known = 0;
    int status = ranges && column.values ? 0 : -1;
    for (size_t id = 0; status == 0 && id < count; id++) {
        column.values[id] = worst ? range_worst(&ranges[id], column.metric) : ranges[id].median;
        if (ranges[id].count > 0)
            column.values[count + known++] = column.values[id];
    }
    free(ranges);
    if (known == 0) {
        free(column.values);
        return status;
    }
    column.partners_too = worst && (grouping == BY_NODE_OUT || grouping == BY_NODE_IN);
    column.usual = statistics_median(column.values + count, known);
    overview->columns[overview->column_count++] = column;
    return 0;
}

static int add_pair_columns(Overview *overview, const Metric *metric, bool in_full)
{
    static const struct {
        const char *title;
        Grouping grouping;
    } sides[] = {{"within", BY_NODE_WITHIN}, {"out", BY_NODE_OUT}, {"in", BY_NODE_IN}};
    for (size_t i = 0; i < (in_full ? 3 : 2); i++)
        for (int worst = 0; worst <= in_full; worst++)
            if (add_column(overview,
                           (Column){{sides[i].title, worst ? "worst" : "median"}, .metric = metric},
                           &metric->values, sides[i].grouping, worst) < 0)
                return -1;
    return 0;
}

/* An endpoint counts with its best NUMA node, which is as a rule its own. */
static int add_device_columns(Overview *overview, const Metric *metric, bool in_full)
{
    bool lower_is_better = metric_lower_is_better(metric);
    Cells best = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < metric->values.count; i++) {
        const Cell *cell = &metric->values.items[i];
        Cell *last = best.count ? &best.items[best.count - 1] : NULL;
        if (!last || last->from != cell->from)
            status = cells_add(&best, cell->from, 0, cell->value, overview->summary->error);
        else if ((cell->value < last->value) == lower_is_better)
            last->value = cell->value;
    }
    for (int worst = !in_full; status == 0 && worst <= 1; worst++)
        status = add_column(
            overview,
            (Column){{in_full ? "each" : "host>GPU", worst ? "worst" : "median"}, .metric = metric},
            &best, BY_NODE_OF_ROW, worst);
    cells_free(&best);
    return status;
}

static int add_columns(Overview *overview)
{
    const Summary *summary = overview->summary;
    const Matrix *matrix = &summary->result->matrix;
    const Metric *chosen = summary->options.metric;
    if (chosen)
        return (chosen->shape == SHAPE_PAIR ? add_pair_columns : add_device_columns)(overview,
                                                                                     chosen, true);
    const Metric *first = summary->leading_count ? summary->leading[0] : NULL;
    const Metric *latency = matrix_metric(matrix, metric_catalogue[METRIC_LATENCY].name);
    const Metric *host = matrix_metric(matrix, metric_catalogue[METRIC_HOST_TO_DEVICE].name);
    if ((first && add_pair_columns(overview, first, true) < 0) ||
        (latency && latency != first && add_pair_columns(overview, latency, false) < 0))
        return -1;
    return host ? add_device_columns(overview, host, false) : 0;
}

static void fill_rows(Overview *overview)
{
    const Matrix *matrix = &overview->summary->result->matrix;
    for (uint32_t id = 0; id < matrix->node_count; id++) {
        Row *row = &overview->rows[id];
        *row = (Row){.id = id};
        for (size_t i = 0; i < overview->column_count; i++) {
            const Column *column = &overview->columns[i];
            double share = column->values[id] / column->usual;
            row->standing +=
                fmin(0, (metric_lower_is_better(column->metric) ? 1 / share : share) - 1);
        }
    }
    for (size_t i = 0; i < matrix->metric_count; i++) {
        const Metric *metric = matrix->metrics[i];
        for (size_t j = 0; summary_wants(overview->summary, metric) && j < metric->failures.count;
             j++) {
            const Cell *cell = &metric->failures.items[j];
            uint32_t from = matrix->endpoints[cell->from].node_id;
            overview->rows[from].failures++;
            if (metric->shape == SHAPE_PAIR && matrix->endpoints[cell->to].node_id != from)
                overview->rows[matrix->endpoints[cell->to].node_id].failures++;
        }
    }
}

static int compare_worst_first(const void *a, const void *b)
{
    const Row *x = a;
    const Row *y = b;
    if (x->failures != y->failures)
        return x->failures > y->failures ? -1 : 1;
    if (x->standing != y->standing)
        return x->standing < y->standing ? -1 : 1;
    return x->id < y->id ? -1 : 1;
}

static void add_headings(const Overview *overview, Table *table)
{
    const char *noun = endpoint_noun(&overview->summary->result->matrix);
    for (size_t line = 0; line < 3; line++) {
        table_cell(table, STYLE_BOLD, "%s", line == 2 ? "node" : "");
        table_cell(table, STYLE_BOLD, "%s%s", line == 2 ? noun : "", line == 2 ? "s" : "");
        for (size_t i = 0; i < overview->column_count; i++) {
            const Column *column = &overview->columns[i];
            table_cell(table, STYLE_BOLD, "%s",
                       line < 2 ? column->titles[line] : column->metric->unit);
        }
        table_cell(table, STYLE_BOLD, "%s", line == 0 ? "" : line == 1 ? "failed" : "cells");
        table_end_row(table);
    }
}

static void add_row(const Overview *overview, Table *table, const Row *row)
{
    const Node *node = &overview->summary->result->matrix.nodes[row->id];
    table_cell(table, STYLE_BOLD, "%s", node->name);
    table_cell(table, STYLE_PLAIN, "%zu", node->endpoint_count);
    bool behind = false; /* said in words too, as a batch log has no colour */
    for (size_t i = 0; i < overview->column_count; i++) {
        const Column *column = &overview->columns[i];
        double value = column->values[row->id];
        Style style = summary_style(column->metric, value, column->usual);
        behind |= !column->partners_too && (style == STYLE_WARNING || style == STYLE_BAD);
        table_cell(table, style, "%s", figure(value).text);
    }
    table_cell(table, row->failures ? STYLE_BAD : STYLE_DIM, "%s", grouped(row->failures).text);
    table_cell(table, STYLE_WARNING, "%s", behind ? "< behind" : "");
    table_end_row(table);
}

static int print_rows(const Overview *overview)
{
    const Summary *summary = overview->summary;
    const Matrix *matrix = &summary->result->matrix;
    size_t count = matrix->node_count;
    terminal_print(summary->stream, STYLE_BOLD, "\nNode by node");
    for (size_t i = 0; i < overview->column_count; i++) {
        const Metric *metric = overview->columns[i].metric;
        if (i == 0 || metric != overview->columns[i - 1].metric)
            terminal_print(summary->stream, STYLE_BOLD, "%s %s", i ? "," : ":", metric->name);
    }
    if (count > LISTED_LIMIT && !summary->options.all) {
        qsort(overview->rows, count, sizeof(Row), compare_worst_first);
        count = SHORT_LIST;
        fprintf(summary->stream, " (the %zu with the poorest figures; --all lists all)", count);
    }
    fputc('\n', summary->stream);
    Table table = {.alignment = "lr", .indent = 2};
    add_headings(overview, &table);
    for (size_t i = 0; i < count; i++)
        add_row(overview, &table, &overview->rows[i]);
    return table_print(summary->stream, &table, summary->error);
}

int summary_nodes(const Summary *summary)
{
    Overview overview = {.summary = summary};
    overview.rows = memory_array(summary->result->matrix.node_count, sizeof(Row), summary->error);
    int status = overview.rows ? add_columns(&overview) : -1;
    if (status == 0) {
        fill_rows(&overview);
        status = print_rows(&overview);
    }
    for (size_t i = 0; i < overview.column_count; i++)
        free(overview.columns[i].values);
    free(overview.rows);
    return status;
}
