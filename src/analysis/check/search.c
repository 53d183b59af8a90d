#include "analysis/check/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/statistics.h"

static int build_index(Search *search, Error *error)
{
    const Survey *survey = search->survey;
    size_t endpoints = survey->cluster->matrix->endpoint_count;
    search->row_starts = memory_array(endpoints + 1, sizeof(uint32_t), error);
    search->column_starts = memory_array(endpoints + 2, sizeof(uint32_t), error);
    search->columns = memory_array(survey->count, sizeof(uint32_t), error);
    search->inside = memory_array(endpoints, sizeof(bool), error);
    search->cells = memory_array(survey->count, sizeof(uint32_t), error);
    if (!search->row_starts || !search->column_starts || !search->columns || !search->inside ||
        !search->cells)
        return -1;
    for (size_t i = 0; i < survey->count; i++) {
        search->row_starts[survey->samples[i].from + 1]++;
        search->column_starts[survey->samples[i].to + 2]++;
    }
    for (size_t i = 0; i < endpoints; i++) {
        search->row_starts[i + 1] += search->row_starts[i];
        search->column_starts[i + 2] += search->column_starts[i + 1];
    }
    for (uint32_t i = 0; i < survey->count; i++)
        search->columns[search->column_starts[survey->samples[i].to + 1]++] = i;
    return 0;
}

void search_mark(Search *search, Group endpoints, bool inside)
{
    for (size_t i = 0; i < endpoints.count; i++)
        search->inside[endpoints.members[i]] = inside;
}

static void take(Search *search, const Sample *sample)
{
    if (sample && !isnan(sample->residual))
        search->cells[search->cell_count++] = (uint32_t)(sample - search->survey->samples);
}

static void gather_between(Search *search, Group senders, Group receivers)
{
    for (size_t a = 0; a < senders.count; a++)
        for (size_t b = 0; b < receivers.count; b++)
            take(search, survey_find(search->survey, senders.members[a], receivers.members[b]));
}

static void gather_around(Search *search, const Suspect *suspect)
{
    const Sample *samples = search->survey->samples;
    bool within = suspect->unit == UNIT_NODE && search->survey->zone == ZONE_NODE;
    search_mark(search, suspect->own, true);
    for (size_t i = 0; i < suspect->own.count; i++) {
        uint32_t endpoint = suspect->own.members[i];
        if (suspect->way & WAY_OUT)
            for (size_t at = search->row_starts[endpoint]; at < search->row_starts[endpoint + 1];
                 at++)
                if (within || !search->inside[samples[at].to])
                    take(search, &samples[at]);
        if (suspect->way & WAY_IN)
            for (size_t at = search->column_starts[endpoint];
                 at < search->column_starts[endpoint + 1]; at++)
                if (!search->inside[samples[search->columns[at]].from])
                    take(search, &samples[search->columns[at]]);
    }
    search_mark(search, suspect->own, false);
}

void search_gather(Search *search, const Suspect *suspect)
{
    search->cell_count = 0;
    if (suspect->other.count == 0) {
        gather_around(search, suspect);
        return;
    }
    if (suspect->way & WAY_OUT)
        gather_between(search, suspect->own, suspect->other);
    if (suspect->way & WAY_IN)
        gather_between(search, suspect->other, suspect->own);
}

/* Partners are nodes for a node on the network, and otherwise endpoints. */
static void count_partner(const Search *search, const Suspect *suspect, const Sample *sample,
                          uint32_t seen[3], Tally *tally)
{
    uint32_t partner = search->inside[sample->to] ? sample->from : sample->to;
    if (suspect->unit == UNIT_NODE && search->survey->zone == ZONE_NETWORK)
        partner = search->survey->cluster->node_of[partner];
    for (size_t i = 0; i < tally->partners; i++)
        if (seen[i] == partner)
            return;
    if (tally->partners < 3)
        seen[tally->partners++] = partner;
}

Tally search_tally(Search *search, const Suspect *suspect, double offset)
{
    const Survey *survey = search->survey;
    search_gather(search, suspect);
    Tally tally = {.cells = search->cell_count};
    double *losses = survey->scratch;
    for (size_t i = 0; i < tally.cells; i++)
        losses[i] = -survey->samples[search->cells[i]].residual - offset;
    tally.median_loss = statistics_median(losses, tally.cells);
    double least = fmax(standard_floor(search, suspect, NULL), tally.median_loss) / 2;
    least = fmax(least, tally.median_loss < 2 * least ? 3 * survey->noise : 0);
    size_t count = 0;
    for (size_t i = 0; i < tally.cells; i++)
        if (losses[i] > least)
            losses[count++] = losses[i];
    if (count == 0)
        return tally;
    tally.loss = statistics_median(losses, count);

    uint32_t seen[3];
    float lowest = INFINITY;
    float highest = -INFINITY;
    double nearest = INFINITY;
    search_mark(search, suspect->own, true);
    for (size_t i = 0; i < tally.cells; i++) {
        const Sample *sample = &survey->samples[search->cells[i]];
        double loss = -sample->residual - offset;
        /* A cell that is very slow in one place is slow enough at a lesser loss too. */
        bool bad = loss > fmin(tally.loss / 2, fmax(0.1, 5 * survey->noise));
        tally.retested += sample->retested;
        if (!bad)
            continue;
        tally.bad++;
        tally.confirmed += sample->retested;
        count_partner(search, suspect, sample, seen, &tally);
        lowest = sample->expected < lowest ? sample->expected : lowest;
        highest = sample->expected > highest ? sample->expected : highest;
        if (fabs(loss - tally.loss) < nearest) {
            nearest = fabs(loss - tally.loss);
            tally.typical = *sample;
        }
    }
    search_mark(search, suspect->own, false);
    tally.expected_range = highest - lowest;

    return tally;
}

/* A culprit in one direction accounts for the other too: one culprit is one finding. */
static void set_aside(Search *search, Suspect suspect)
{
    suspect.way = WAY_BOTH;
    search_gather(search, &suspect);
    for (size_t i = 0; i < search->cell_count; i++)
        search->survey->samples[search->cells[i]].residual = NAN;
}

Culprit *search_convict(Search *search, const Suspect *suspect, const Tally *tally, Error *error)
{
    Culprit *culprit = culprits_add(search->culprits, suspect, error);
    if (!culprit)
        return NULL;
    const Survey *survey = search->survey;
    if (search->failures)
        culprit->symptom = tally->typical.status == CELL_CORRUPT ? SYMPTOM_CORRUPT : SYMPTOM_FAILED;
    else
        culprit->symptom = metric_lower_is_better(survey->metric) ? SYMPTOM_LATE : SYMPTOM_SLOW;
    culprit->zones = survey->zone;
    culprit->metric = survey->metric;
    culprit->tally = *tally;
    culprit->noise = survey->noise;
    standard_weigh(search, culprit);
    if (suspect->unit != UNIT_SCATTER)
        set_aside(search, *suspect);
    return culprit;
}

int search_run(Survey *survey, bool failures, bool congested, Culprits *culprits, Error *error)
{
    if (survey->count == 0)
        return 0;
    Search search = {
        .survey = survey, .culprits = culprits, .failures = failures, .congested = congested};
    int status = build_index(&search, error);
    for (size_t i = 0; i < culprits->count && status == 0; i++) {
        const Culprit *culprit = &culprits->items[i];
        if (culprit->zones & survey->zone && culprit->suspect.unit != UNIT_SCATTER)
            set_aside(&search, culprit->suspect);
    }
    if (status == 0 && survey->zone == ZONE_NETWORK && !congested)
        status = search_swapped_rails(&search, error);
    if (status == 0)
        status = search_parts(&search, error);
    if (status == 0 && !congested)
        status = search_pairs(&search, error);
    free(search.row_starts);
    free(search.column_starts);
    free(search.columns);
    free(search.inside);
    free(search.cells);
    return status;
}
