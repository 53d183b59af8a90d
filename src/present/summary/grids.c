#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "present/summary/parts.h"

typedef struct Grid Grid;

/* A square table with the same things along both sides. */
struct Grid {
    const Summary *summary;
    size_t size;
    Phrase (*label)(const Grid *grid, size_t position);
    void (*add_cell)(Grid *grid, Table *table, size_t row, size_t column);
    Selection endpoints;
    const Metric *metric;
    const Range *values; /* by node pair */
    const Range *failures;
    bool has_gap; /* for the legend */
    bool has_recovery;
    bool has_staged;
};

/* Long names would widen every column: the rows are numbered then, and the columns say no more. */
static bool needs_numbers(const Grid *grid)
{
    enum { WIDEST_HEADING = 8 };
    for (size_t i = 0; i < grid->size; i++)
        if (terminal_width(grid->label(grid, i).text) > WIDEST_HEADING)
            return true;
    return false;
}

static void add_label(const Grid *grid, Table *table, size_t position, bool numbered, bool named)
{
    if (numbered)
        table_cell(table, STYLE_BOLD, "#%zu%s%s", position + 1, named ? " " : "",
                   named ? grid->label(grid, position).text : "");
    else
        table_cell(table, STYLE_BOLD, "%s", grid->label(grid, position).text);
}

static int print_grid(Grid *grid)
{
    bool numbered = needs_numbers(grid);
    for (size_t first = 0; first < grid->size; first += GRID_COLUMNS) {
        size_t end = first + GRID_COLUMNS < grid->size ? first + GRID_COLUMNS : grid->size;
        Table table = {.alignment = "lr", .indent = 2};
        table_cell(&table, STYLE_DIM, "from \\ to");
        for (size_t column = first; column < end; column++)
            add_label(grid, &table, column, numbered, false);
        for (size_t row = 0; row < grid->size; row++) {
            table_end_row(&table);
            add_label(grid, &table, row, numbered, true);
            for (size_t column = first; column < end; column++)
                grid->add_cell(grid, &table, row, column);
        }
        if (first > 0)
            fputc('\n', grid->summary->stream);
        if (table_print(grid->summary->stream, &table, grid->summary->error) < 0)
            return -1;
    }
    if (grid->has_gap)
        terminal_print(grid->summary->stream, STYLE_DIM, "  . not measured\n");
    if (grid->has_recovery)
        terminal_print(grid->summary->stream, STYLE_DIM, "  * slow in company, recovered alone\n");
    if (grid->has_staged)
        terminal_print(grid->summary->stream, STYLE_DIM, "  () without peer access\n");
    return 0;
}

static Phrase endpoint_label(const Grid *grid, size_t position)
{
    const Matrix *matrix = &grid->summary->result->matrix;
    const Endpoint *endpoint = &matrix->endpoints[grid->endpoints.items[position]];
    Phrase label;
    if (matrix->node_count == 1)
        text_format(label.text, sizeof label.text, "%d", endpoint->index);
    else
        text_format(label.text, sizeof label.text, "%s:%d", endpoint->node, endpoint->index);
    return label;
}

Style summary_style(const Metric *metric, double value, double usual)
{
    /* Latencies scatter more than rates, so they must be further behind. */
    double share = metric_lower_is_better(metric) ? sqrt(usual / value) : value / usual;
    return isnan(value)   ? STYLE_DIM
           : share < 0.5  ? STYLE_BAD
           : share < 0.85 ? STYLE_WARNING
                          : STYLE_PLAIN;
}

void summary_cell(Table *table, const Metric *metric, uint32_t from, uint32_t to, Style style)
{
    double status = cells_get(&metric->failures, from, to);
    double value = cells_get(&metric->values, from, to);
    if (!isnan(status))
        table_cell(table, status == CELL_TIME_SLICED ? STYLE_WARNING : STYLE_BAD, "%s",
                   cell_status_names[(size_t)status]);
    else if (metric_recovers_alone(metric, from, to))
        table_cell(table, STYLE_WARNING, "*%s", figure(value).text);
    else
        table_cell(table, isnan(value) ? STYLE_DIM : style, "%s", figure(value).text);
}

static void add_pair(Grid *grid, Table *table, size_t row, size_t column)
{
    uint32_t from = grid->endpoints.items[row];
    uint32_t to = grid->endpoints.items[column];
    if (from == to) {
        table_cell(table, STYLE_DIM, "-");
        return;
    }
    grid->has_gap |= isnan(cells_get(&grid->metric->values, from, to)) &&
                     isnan(cells_get(&grid->metric->failures, from, to));
    grid->has_recovery |= metric_recovers_alone(grid->metric, from, to);
    const PairClass *class = matrix_class(&grid->summary->result->matrix, from, to);
    bool staged = class && class->transport == TRANSPORT_PINNED_HOST;
    if (strcmp(grid->metric->unit, metric_catalogue[METRIC_INTEGRITY].unit) != 0 ||
        cells_get(&grid->metric->values, from, to) != 1) {
        summary_cell(table, grid->metric, from, to, STYLE_PLAIN);
        return;
    }
    grid->has_staged |= staged;
    table_cell(table, staged ? STYLE_WARNING : STYLE_GOOD, staged ? "(pass)" : "pass");
}

int summary_pair_grid(const Summary *summary, const Metric *metric, Selection endpoints)
{
    terminal_print(summary->stream, STYLE_BOLD, "\n%s, %s\n", metric->name, metric->unit);
    return print_grid(&(Grid){summary, endpoints.count, endpoint_label, add_pair,
                              .endpoints = endpoints, .metric = metric});
}

static PairClass class_at(const Grid *grid, size_t row, size_t column)
{
    return result_class(grid->summary->result, grid->endpoints.items[row],
                        grid->endpoints.items[column]);
}

static void add_path(Grid *grid, Table *table, size_t row, size_t column)
{
    if (row == column)
        table_cell(table, STYLE_DIM, "-");
    else
        table_cell(table, STYLE_PLAIN, "%s", path_letters(class_at(grid, row, column)).text);
}

int summary_path_grid(const Summary *summary, Selection endpoints)
{
    Grid grid = {summary, endpoints.count, endpoint_label, add_path, .endpoints = endpoints};
    const Endpoint *list = summary->result->matrix.endpoints;
    size_t seen[2] = {SIZE_MAX, SIZE_MAX}; /* between nodes, and within them */
    bool varied = false;
    for (size_t row = 0; row < grid.size; row++) {
        for (size_t column = row + 1; column < grid.size; column++) {
            bool within =
                list[endpoints.items[row]].node_id == list[endpoints.items[column]].node_id;
            PairClass class = class_at(&grid, row, column);
            class.transport = TRANSPORT_UNKNOWN;
            varied |= seen[within] != SIZE_MAX && seen[within] != class_number(class);
            seen[within] = class_number(class);
        }
    }
    if (!varied)
        return 0;
    terminal_print(summary->stream, STYLE_BOLD, "\npath\n");
    return print_grid(&grid);
}

static Phrase node_label(const Grid *grid, size_t position)
{
    Phrase label;
    TEXT_COPY(label.text, grid->summary->result->matrix.nodes[position].name);
    return label;
}

void summary_median(Table *table, const Range *range, size_t failures)
{
    if (range->count == 0)
        table_cell(table, failures ? STYLE_BAD : STYLE_DIM, failures ? "failed" : ".");
    else
        table_cell(table, failures ? STYLE_BAD : STYLE_PLAIN, "%s%s", failures ? "!" : "",
                   figure(range->median).text);
}

static void add_node_pair(Grid *grid, Table *table, size_t row, size_t column)
{
    size_t at = row * grid->size + column;
    if (row == column && grid->summary->result->matrix.nodes[row].endpoint_count == 1) {
        table_cell(table, STYLE_DIM, "-");
        return;
    }
    grid->has_gap |= grid->values[at].count + grid->failures[at].count == 0;
    summary_median(table, &grid->values[at], grid->failures[at].count);
}

int summary_node_grid(const Summary *summary, const Metric *metric)
{
    Range *values = ranges_of(summary->result, &metric->values, BY_NODE_PAIR, summary->error);
    Range *failures = ranges_of(summary->result, &metric->failures, BY_NODE_PAIR, summary->error);
    terminal_print(summary->stream, STYLE_BOLD, "\n%s, %s: the median of each pair of nodes\n",
                   metric->name, metric->unit);
    Grid grid = {summary,          summary->result->matrix.node_count,
                 node_label,       add_node_pair,
                 .values = values, .failures = failures};
    int status = values && failures ? print_grid(&grid) : -1;
    if (metric->failures.count > 0)
        terminal_print(summary->stream, STYLE_DIM, "  ! some of its cells failed\n");
    free(values);
    free(failures);
    return status;
}
