/* Cells are tabled by tier and by the positions of their ends. Entries with the same hardware and
 * path form a class, its pattern splits it into levels, and each level's cells say what it reads.
 */
#include "analysis/expect/peers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/expect/level.h"
#include "analysis/expect/pattern.h"
#include "analysis/residuals/noise.h"
#include "base/memory.h"
#include "base/random.h"
#include "model/statistics.h"

/* So many cells of a table, drawn at random, speak for all. */
enum { TABLE_SAMPLE = 16384, ENTRY_SAMPLE = 32 };

typedef struct {
    SlotPair pair; /* first, so that a pointer to it is one to the entry */
    uint8_t tier;
    uint16_t flags;
    Figure *figures;
    uint32_t kept;
    PairClass class;
    double expected;
    double excused;
    double slack; /* a loss up to this is none, since the distance is unknown */
} TableEntry;

typedef struct {
    Residuals *residuals;
    const Components *components;
    bool network;
    size_t positions;
    uint8_t nearest_tier; /* of any cell; those below it are NVLink domains */
    uint32_t hardware[POSITION_LIMIT];
    uint8_t missing[POSITION_LIMIT];
    uint32_t *numbers; /* by tier and positions: the entry, counted from 1 */
    TableEntry *entries;
    size_t count;
    Figure *figures;
    Figure *pool;
    size_t figure_count;
} PeerTable;

static uint32_t *number_at(const PeerTable *table, size_t tier, size_t from, size_t to)
{
    return &table->numbers[(tier * table->positions + from) * table->positions + to];
}

static uint32_t *number_of(const PeerTable *table, const Residual *item, bool reversed)
{
    const EndpointInfo *ends = table->components->endpoints;
    return number_at(table, item->tier,
                     ends[reversed ? item->to : item->from].position[table->network],
                     ends[reversed ? item->from : item->to].position[table->network]);
}

static bool is_witness(const Residual *item)
{
    return !(item->flags & (RESIDUAL_EXPLAINED | RESIDUAL_UNPLACED));
}

static int count_entries(PeerTable *table, Error *error)
{
    const EndpointInfo *ends = table->components->endpoints;
    const Residuals *residuals = table->residuals;
    for (size_t i = 0; i < residuals->count; i++) {
        const Residual *item = &residuals->items[i];
        for (int reversed = 0; is_witness(item) && reversed <= !!(item->flags & RESIDUAL_MIRRORED);
             reversed++) {
            uint32_t *number = number_of(table, item, reversed);
            if (*number == 0) {
                TableEntry *entry = APPEND(table->entries, table->count, error);
                if (!entry)
                    return -1;
                entry->pair.from =
                    (uint16_t)ends[reversed ? item->to : item->from].position[table->network];
                entry->pair.to =
                    (uint16_t)ends[reversed ? item->from : item->to].position[table->network];
                entry->tier = item->tier;
                if (table->count == 1 || item->tier < table->nearest_tier)
                    table->nearest_tier = item->tier;
                *number = (uint32_t)table->count;
            }
            table->entries[*number - 1].pair.count++;
        }
    }
    return 0;
}

static void count_missing(PeerTable *table)
{
    const Components *components = table->components;
    for (size_t i = 0;
         table->residuals->zone == ZONE_NODE && i < components->matrix->endpoint_count; i++) {
        const EndpointInfo *own = &components->endpoints[i];
        Group node = components_of_node(components, own->node);
        size_t missing = 0;
        for (size_t k = 0; k < node.count && node.count <= GPU_LIMIT; k++)
            missing += node.members[k] != i &&
                       !*number_at(table, 0, own->position[0],
                                   components->endpoints[node.members[k]].position[0]);
        table->missing[own->position[0]] = (uint8_t)missing;
    }
}

static int draw_figures(PeerTable *table, Error *error)
{
    uint32_t share = (uint32_t)(ENTRY_SAMPLE + TABLE_SAMPLE / (table->count + 1));
    for (size_t i = 0; i < table->count; i++) {
        TableEntry *entry = &table->entries[i];
        entry->kept = entry->pair.count < share ? entry->pair.count : share;
        table->figure_count += entry->kept;
    }
    if (!(table->figures = memory_array(2 * table->figure_count, sizeof(Figure), error)))
        return -1;
    table->pool = table->figures;
    for (size_t i = 0; i < table->count; i++) {
        table->entries[i].figures = table->pool;
        table->pool += table->entries[i].kept;
        table->entries[i].pair.count = 0;
    }
    uint64_t random = 0;
    for (size_t i = 0; i < table->residuals->count; i++) {
        const Residual *item = &table->residuals->items[i];
        for (int reversed = 0; is_witness(item) && reversed <= !!(item->flags & RESIDUAL_MIRRORED);
             reversed++) {
            TableEntry *entry = &table->entries[*number_of(table, item, reversed) - 1];
            uint64_t at = entry->pair.count++; /* reservoir sampling */
            if (at >= entry->kept)
                at = (random_next(&random) >> 32) * (at + 1) >> 32;
            if (at < entry->kept)
                entry->figures[at] =
                    (Figure){item->value, item->from, item->to, item->flags & RESIDUAL_RECOVERED};
        }
    }
    return 0;
}

static double agreement_width(const PeerTable *table)
{
    const Residuals *residuals = table->residuals;
    return fmax(AGREEING_DEVIATIONS * residuals->noise.cell, log(LEAST_RATE_LOSS) / 2);
}

static uint64_t key_of_ends(const PeerTable *table, const TableEntry *entry)
{
    uint32_t a = table->hardware[entry->pair.from];
    uint32_t b = table->hardware[entry->pair.to];
    return key_with(key_with(a < b ? a : b, a < b ? b : a), entry->tier);
}

/* An entry's class is that of its best cell: a part that lost its route has the route still. */
static uint64_t classify(const PeerTable *table, TableEntry *entry)
{
    entry->pair.typical = healthy_level(entry->figures, entry->kept, agreement_width(table));
    const Figure *best = &entry->figures[entry->kept - 1];
    if (best->from != best->to)
        entry->class = components_class(table->components, best->from, best->to);
    uint64_t key = key_with(key_of_ends(table, entry), entry->class.path);
    return key_with(key, entry->class.path == PATH_NVLINK ? entry->class.nvlinks : 0);
}

/* Where the path is not recorded, a slot without the best level may just lack a bridge. */
static double least_best_gap(const PeerTable *table, const TableEntry *entry)
{
    const GpuRating *rating = table->components->endpoints[entry->figures->from].rating;
    bool described =
        table->components->nodes[table->components->endpoints[entry->figures->from].node].described;
    if (entry->class.path != PATH_UNKNOWN && entry->class.path != PATH_NETWORK)
        return table->network ? table->residuals->tolerance.note : log(LEAST_HOST_LOSS);
    bool unbridged = table->network ? described : rating && rating->wiring == WIRING_PCIE;
    return unbridged ? log(FAR_GAP) : INFINITY;
}

/* A small step that all nodes share in one entry is their design. */
static void expect_level(const PeerTable *table, SlotPair **pairs, size_t count, uint32_t level,
                         bool uniform)
{
    size_t pooled = 0;
    for (size_t i = 0; i < count; i++) {
        const TableEntry *entry = (TableEntry *)pairs[i];
        if (entry->pair.level != level)
            continue;
        memcpy(table->pool + pooled, entry->figures, entry->kept * sizeof(Figure));
        pooled += entry->kept;
    }
    double expected = pooled ? healthy_level(table->pool, pooled, agreement_width(table)) : 0;
    for (size_t i = 0; pooled && i < count; i++) {
        TableEntry *entry = (TableEntry *)pairs[i];
        if (entry->pair.level != level)
            continue;
        bool shared = !uniform && entry->pair.regular && entry->pair.count >= LEAST_REPEATS &&
                      fabs(entry->pair.typical - expected) <
                          log(table->network ? LEAST_NETWORK_LOSS : LEAST_HOST_LOSS);
        bool crosses_cpu = !table->network && !path_is_nvlink(entry->class.path) &&
                           fabs(expected) < log(FASTEST_NETWORK);
        entry->expected = shared ? entry->pair.typical : expected;
        entry->excused = entry->pair.shortfall;
        entry->flags = pooled < 2 ? RESIDUAL_UNJUDGED
                       : crosses_cpu && (entry->pair.count < 2 || !entry->pair.regular)
                           ? RESIDUAL_UNSURE
                           : 0;
    }
}

static int expect_class(const PeerTable *table, Group class, SlotPair **pairs, Error *error)
{
    for (size_t i = 0; i < class.count; i++) {
        pairs[i] = &table->entries[class.members[i]].pair;
        pairs[i]->level = 0;
        pairs[i]->regular = true;
    }
    const TableEntry *first = (TableEntry *)pairs[0];
    const Residuals *residuals = table->residuals;
    bool uniform = path_is_nvlink(first->class.path);
    double noise = residuals->noise.cell / sqrt(fmin(first->kept, PRIOR_WEIGHT));
    PatternRules rules = {
        fmax(fmin(residuals->tolerance.note, log(LEAST_HOST_LOSS)), AGREEING_DEVIATIONS * noise),
        fmax(2 * noise, log(LEAST_RATE_LOSS) / 2),
        fmax(least_best_gap(table, first), PART_DEVIATIONS * noise), table->hardware,
        table->missing};
    if (!uniform && residuals->zone != ZONE_OWN &&
        pattern_find(pairs, class.count, &rules, error) < 0)
        return -1;
    uint32_t last = 0;
    for (size_t i = 0; i < class.count; i++)
        last = pairs[i]->level > last ? pairs[i]->level : last;
    for (uint32_t level = 0; level <= last; level++)
        expect_level(table, pairs, class.count, level, uniform);
    return 0;
}

/* The most that reaching a tier may cost a rate. It must show a further switch: by its latency or,
 * since a hop can hide in a GPU's latency, by parting several groups alike. */
static double most_loss(const Components *components, size_t tier)
{
    const Tiers *tiers = &components->tiers;
    const Tier *nearest = &tiers->items[tiers->node_tier + 1];
    const Tier *own = nearest + tier;
    const Tier *below = own - 1;
    bool timed =
        !isnan(own->latency + below->latency) && matrix_device(components->matrix) != ENDPOINT_HOST;
    if (timed && below->inferred && below->step.sign != SIGN_LATENCY && below->group_count == 2)
        return 0;
    bool one_hop = timed && own->latency - nearest->latency < MOST_TIER_DELAY / 2;
    return log(one_hop && components->several[tier - 1] < 2 ? MOST_HOP_LOSS : MOST_TIER_LOSS);
}

/* Whether no switch explains the tier's latency, so that it tells nothing of the distance. */
static bool is_late(const PeerTable *table, size_t tier)
{
    const Components *components = table->components;
    const Tier *own = &components->tiers.items[components->tiers.node_tier + 1 + tier];
    return tier > table->nearest_tier && matrix_device(components->matrix) == ENDPOINT_GPU &&
           own->latency - own[-1].latency > MOST_TIER_DELAY;
}

/* A farther pair reads no better than a nearer one, and worse only by what switches cost. */
static void allow_for_tiers(const PeerTable *table, size_t from, size_t to)
{
    const Metric *metric = table->residuals->metric;
    bool is_time = table->residuals->symptom == SYMPTOM_LATE;
    TableEntry *entries[TIER_LIMIT];
    size_t count = 0;
    bool late = false;
    double usual = NAN; /* the latency of the last tier that is not */
    for (size_t tier = 0; tier <= tiers_network_count(&table->components->tiers); tier++) {
        const Tier *below =
            &table->components->tiers.items[table->components->tiers.node_tier + tier];
        usual = late || !is_late(table, tier) ? usual : below->latency;
        late |= is_late(table, tier);
        if (!*number_at(table, tier, from, to))
            continue;
        entries[count] = &table->entries[*number_at(table, tier, from, to) - 1];
        entries[count]->slack = late && !is_time ? log(MOST_TIER_LOSS) : 0;
        if (late && metric == matrix_metric(table->components->matrix,
                                            metric_catalogue[METRIC_LATENCY].name)) {
            entries[count]->expected = residual_scale(metric, usual);
            entries[count]->flags = 0;
        }
        count++;
    }
    for (size_t i = count; i-- > 1;)
        if (entries[i]->slack == 0 &&
            entries[i - 1]->expected < entries[i]->expected - agreement_width(table)) {
            entries[i - 1]->expected = entries[i]->expected;
            entries[i - 1]->flags = entries[i]->flags;
        }
    for (size_t i = 1; i < count; i++) {
        TableEntry *entry = entries[i];
        double loss = entries[0]->expected - entry->expected;
        double delay = residual_figure(metric, entry->expected) -
                       residual_figure(metric, entries[i - 1]->expected);
        bool design = is_time ? strcmp(metric->unit, "us") != 0 || delay <= MOST_TIER_DELAY
                              : loss <= most_loss(table->components, entry->tier);
        if (entry->slack > 0 || (!design && entry->expected < entries[i - 1]->expected)) {
            entry->expected = entries[entry->slack > 0 ? 0 : i - 1]->expected;
            entry->flags = 0;
        }
        entry->excused += fmax(entries[0]->expected - entry->expected, 0);
    }
}

static bool is_on_one_rail(const PeerTable *table, const TableEntry *entry)
{
    const Endpoint *ends = table->components->matrix->endpoints;
    return tiers_same_rail(&ends[entry->figures->from], &ends[entry->figures->to]);
}

/* Only pairs on a rail show the tiers. So pairs across rails that beat them are nearer than their
 * tier says, and set no standard. */
static void limit_across_rails(const PeerTable *table, Group alike)
{
    double best = NAN;
    for (size_t i = 0; i < alike.count; i++)
        if (is_on_one_rail(table, &table->entries[alike.members[i]]))
            best = fmax(best, table->entries[alike.members[i]].expected);
    for (size_t i = 0; i < alike.count; i++) {
        TableEntry *entry = &table->entries[alike.members[i]];
        if (entry->expected > best + agreement_width(table))
            entry->expected = best;
    }
}

/* Kinds of path between the same hardware differ by design, but not without bound. */
static int allow_for_paths(PeerTable *table, uint64_t *keys, Error *error)
{
    for (size_t i = 0; i < table->count; i++)
        keys[i] = key_with(key_of_ends(table, &table->entries[i]),
                           path_is_nvlink(table->entries[i].class.path));
    Partition groups;
    int status = partition_create(&groups, keys, table->count, error);
    for (size_t i = 0; status == 0 && i < groups.count; i++) {
        Group alike = partition_group(&groups, i);
        if (table->network)
            limit_across_rails(table, alike);
        const TableEntry *best = &table->entries[alike.members[0]];
        for (size_t k = 1; k < alike.count; k++)
            if (table->entries[alike.members[k]].expected > best->expected)
                best = &table->entries[alike.members[k]];
        for (size_t k = 0; k < alike.count; k++) {
            TableEntry *entry = &table->entries[alike.members[k]];
            double gap = best->expected - entry->expected;
            if (entry->class.path != best->class.path && gap > log(OTHER_PATH_GAP))
                entry->excused = fmax(entry->excused, gap);
        }
    }
    partition_free(&groups);
    return status;
}

static int fit(PeerTable *table, Error *error)
{
    uint64_t *keys = memory_array(table->count, sizeof *keys, error);
    SlotPair **pairs = memory_array(table->count, sizeof(SlotPair *), error);
    Partition classes = {0};
    for (size_t i = 0; keys && i < table->count; i++)
        keys[i] = classify(table, &table->entries[i]);
    int status = keys && pairs ? partition_create(&classes, keys, table->count, error) : -1;
    for (size_t i = 0; status == 0 && i < classes.count; i++)
        status = expect_class(table, partition_group(&classes, i), pairs, error);
    partition_free(&classes);
    if (status == 0)
        status = allow_for_paths(table, keys, error);
    free(keys);
    free((void *)pairs);
    if (status < 0)
        return -1;
    for (size_t i = 0; table->network && i < table->positions * table->positions; i++)
        allow_for_tiers(table, i / table->positions, i % table->positions);
    Residuals *residuals = table->residuals;
    for (Residual *item = residuals->items; item < residuals->items + residuals->count; item++) {
        uint32_t number = *number_of(table, item, false);
        TableEntry none = {.flags = RESIDUAL_UNJUDGED, .expected = item->value};
        const TableEntry *entry =
            number > 0 && number <= table->count ? &table->entries[number - 1] : &none;
        item->expected = (float)entry->expected;
        item->excused = (float)entry->excused;
        item->residual = item->value - item->expected;
        item->flags =
            (uint16_t)((item->flags & ~(RESIDUAL_UNSURE | RESIDUAL_UNJUDGED)) | entry->flags);
        if ((entry->slack > 0 && item->residual > -entry->slack) ||
            (item->flags & RESIDUAL_UNPLACED && item->residual > 0))
            item->residual = 0;
    }
    return noise_from_residuals(residuals, error);
}

static int fill(PeerTable *table, Error *error)
{
    const Components *components = table->components;
    for (size_t i = 0; i < components->matrix->endpoint_count; i++)
        table->hardware[components->endpoints[i].position[table->network]] =
            components->endpoints[i].hardware[table->network];
    Noise *noise = &table->residuals->noise;
    noise_from_directions(table->residuals);
    double first = noise->cell;
    if (count_entries(table, error) < 0)
        return -1;
    count_missing(table);
    if (draw_figures(table, error) < 0 || fit(table, error) < 0)
        return -1;
    /* Levels that were drawn too narrowly have taken noise for design. */
    if (noise->cell > FAR_GAP * first && fit(table, error) < 0)
        return -1;
    if (table->residuals->directed)
        noise->cell = fmax(noise->cell, first / NOTABLE_GAP);
    return 0;
}

int expect_from_peers(Residuals *residuals, Error *error)
{
    bool network = residuals->zone == ZONE_NETWORK;
    PeerTable table = {.residuals = residuals,
                       .components = residuals->components,
                       .network = network,
                       .positions = residuals->components->position_count[network]};
    table.numbers = memory_array((network ? TIER_LIMIT : 1) * table.positions * table.positions,
                                 sizeof(uint32_t), error);
    int status = table.numbers ? fill(&table, error) : -1;
    free(table.numbers);
    free(table.entries);
    free(table.figures);
    return status;
}
