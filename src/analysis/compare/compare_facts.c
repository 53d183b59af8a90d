#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/compare/facts.h"
#include "base/memory.h"
#include "base/text.h"

/* A fact that is not as the references have it. */
typedef struct {
    const Fact *fact;
    const Fact *usual;
} Oddity;

typedef struct {
    Oddity *items;
    size_t count;
} Oddities;

static int compare_subjects(const Fact *x, const Fact *y)
{
    if (x->scope != y->scope)
        return (int)x->scope - (int)y->scope;
    if (x->slot != y->slot)
        return x->slot < y->slot ? -1 : 1;
    int order = text_compare_natural(x->nic, y->nic);
    return order ? order : strcmp(x->name, y->name);
}

static int compare_by_subject(const void *a, const void *b)
{
    const Fact *x = a;
    const Fact *y = b;
    int order = compare_subjects(x, y);
    order = order ? order : y->member->is_reference - x->member->is_reference;
    order = order ? order : strcmp(x->value, y->value);
    return order ? order : (x->member > y->member) - (x->member < y->member);
}

/* The references' most common value. Of two as common, the better, or else the first node's. */
static const Fact *usual_of(const Fact *facts, size_t count)
{
    const Fact *usual = NULL;
    size_t most = 0;
    for (size_t first = 0, end; first < count && facts[first].member->is_reference; first = end) {
        const Fact *fact = &facts[first];
        for (end = first + 1; end < count && facts[end].member->is_reference &&
                              strcmp(facts[end].value, fact->value) == 0;)
            end++;
        if (!usual || end - first > most ||
            (end - first == most &&
             (isnan(fact->amount) ? fact->member < usual->member : fact->amount > usual->amount))) {
            usual = fact;
            most = end - first;
        }
    }
    return usual;
}

static bool is_odd(const Fact *fact, const Fact *usual, Basis basis)
{
    const RunInfo *run = &fact->member->result->matrix.run;
    const RunInfo *usual_run = &usual->member->result->matrix.run;
    if (!fact->member->judged || strcmp(fact->value, usual->value) == 0)
        return false;
    if (fact->kind == FACT_TRANSPORT)
        return strcmp(run->transport, usual_run->transport) == 0 &&
               strcmp(run->source, usual_run->source) == 0 &&
               strcmp(run->device, usual_run->device) == 0;
    return basis == BASIS_EARLIER || (fact->kind != FACT_IDENTITY && fact->kind != FACT_ADDRESS);
}

static int find_oddities(Facts *facts, Basis basis, Oddities *oddities, Error *error)
{
    Fact *items = facts->items;
    if (facts->count > 0)
        qsort(items, facts->count, sizeof *items, compare_by_subject);
    for (size_t first = 0, end; first < facts->count; first = end) {
        for (end = first + 1; end < facts->count && !compare_subjects(&items[first], &items[end]);)
            end++;
        const Fact *usual = usual_of(items + first, end - first);
        for (size_t i = first; usual && i < end; i++) {
            if (!is_odd(&items[i], usual, basis))
                continue;
            Oddity *oddity = APPEND(oddities->items, oddities->count, error);
            if (!oddity)
                return -1;
            *oddity = (Oddity){&items[i], usual};
        }
    }
    return 0;
}

/* Zero for the same change in two devices of one node. Renumbered buses are one change. */
static int compare_changes(const Oddity *x, const Oddity *y)
{
    if (x->fact->member != y->fact->member)
        return x->fact->member < y->fact->member ? -1 : 1;
    int order = (int)x->fact->scope - (int)y->fact->scope;
    order = order ? order : strcmp(x->fact->name, y->fact->name);
    if (order || x->fact->kind == FACT_ADDRESS)
        return order;
    order = strcmp(x->fact->value, y->fact->value);
    return order ? order : strcmp(x->usual->value, y->usual->value);
}

static int compare_oddities(const void *a, const void *b)
{
    const Oddity *x = a;
    const Oddity *y = b;
    int order = compare_changes(x, y);
    return order ? order : compare_subjects(x->fact, y->fact);
}

static int name_device(const Roster *roster, const Fact *fact, bool first, Difference *difference,
                       Error *error)
{
    const Member *member = fact->member;
    char *part = difference->part;
    if (fact->scope == SCOPE_NIC) {
        text_append(part, PHRASE_SIZE, "%s%s", first ? "NIC " : ",", fact->nic);
        TEXT_COPY(difference->finding.device, first ? fact->nic : "");
        return 0;
    }
    const Card *card = member_card(member, fact->slot);
    if (first)
        text_format(part, PHRASE_SIZE, "%s ", member_noun(member));
    text_append(part, PHRASE_SIZE, "%s%d", first ? "" : ",", card->index);
    TEXT_COPY(difference->finding.device, first ? card->pci : "");
    return card->position == UNKNOWN
               ? 0
               : finding_add_endpoint(&difference->finding,
                                      roster_id(roster, member, (uint32_t)card->position), error);
}

/* A new version is no failure, but a node that lags behind its like is odd. */
static Weight weight_of(const Oddity *oddity, Basis basis)
{
    if (oddity->fact->kind == FACT_VERSION)
        return basis == BASIS_SIBLINGS ? WEIGHT_CHANGED : WEIGHT_REMARK;
    if (oddity->fact->kind == FACT_ADDRESS)
        return WEIGHT_REMARK;
    return oddity->fact->amount < oddity->usual->amount ? WEIGHT_WORSE : WEIGHT_CHANGED;
}

static int enter_change(const Roster *roster, const Oddity *oddities, size_t count, Ledger *ledger,
                        Error *error)
{
    static const char *const codes[] = {
        [FACT_VERSION] = "other-version",   [FACT_SETTING] = "other-setting",
        [FACT_HARDWARE] = "other-hardware", [FACT_TRANSPORT] = "other-transport",
        [FACT_COVERAGE] = "other-coverage", [FACT_IDENTITY] = "swapped-gpu",
        [FACT_ADDRESS] = "other-address"};
    const Fact *fact = oddities->fact;
    Difference *difference = ledger_add(ledger, weight_of(oddities, roster->basis), fact->scope,
                                        codes[fact->kind], fact->member, error);
    if (!difference)
        return -1;
    if (fact->kind == FACT_ADDRESS)
        TEXT_COPY(difference->statement, "at other PCI addresses than before, so matched by index");
    else
        text_format(difference->statement, SENTENCE_SIZE, "%s%s is %s, against %s %s",
                    fact->kind == FACT_IDENTITY ? "swapped for another card: " : "", fact->name,
                    fact->value, oddities->usual->value, basis_words(roster->basis));
    for (size_t i = 0; fact->scope != SCOPE_NODE && i < count; i++)
        if (name_device(roster, oddities[i].fact, i == 0, difference, error) < 0)
            return -1;
    return 0;
}

/* False where an endpoint is a rank or a whole node, whose number is the job's choice. */
static bool lists_gpus(const Member *member)
{
    const Endpoint *first = member_first_endpoint(member);
    return first->kind == ENDPOINT_GPU && !first->shared &&
           (member->inventory || !matrix_notice(&member->result->matrix, "node-pairs"));
}

/* Enters each GPU of `holder` whose slot is empty on `other`. One of the two is judged. */
static int enter_lone_gpus(const Roster *roster, const Member *holder, const Member *other,
                           bool missing, Ledger *ledger, Error *error)
{
    for (const Card *card = holder->cards; card < holder->cards + holder->card_count; card++) {
        if (member_card(other, card->slot))
            continue;
        Difference *difference =
            ledger_add(ledger, missing ? WEIGHT_WORSE : WEIGHT_CHANGED, SCOPE_GPU,
                       missing ? "missing-gpu" : "new-gpu", missing ? other : holder, error);
        if (!difference)
            return -1;
        TEXT_COPY(difference->finding.device, card->pci);
        text_format(difference->statement, SENTENCE_SIZE, "GPU %d%s%s is %s (%zu against %zu %s)",
                    card->index, *card->pci ? " at " : "", card->pci, missing ? "missing" : "new",
                    (missing ? other : holder)->card_count, (missing ? holder : other)->card_count,
                    basis_words(roster->basis));
        if (!missing && card->position != UNKNOWN &&
            finding_add_endpoint(&difference->finding,
                                 roster_id(roster, holder, (uint32_t)card->position), error) < 0)
            return -1;
    }
    return 0;
}

static int compare_gpu_lists(const Roster *roster, const Group *group, Ledger *ledger, Error *error)
{
    const Member *anchor = group->members;
    for (const Member *member = anchor + 1; member < anchor + group->count; member++) {
        if (!member->judged || !lists_gpus(anchor) || !lists_gpus(member))
            continue;
        /* Like nodes with as many GPUs may only have been given other ones. */
        if (roster->basis != BASIS_EARLIER && member->card_count == anchor->card_count)
            continue;
        if (enter_lone_gpus(roster, anchor, member, true, ledger, error) < 0 ||
            enter_lone_gpus(roster, member, anchor, false, ledger, error) < 0)
            return -1;
    }
    return 0;
}

static int compare_group(const Roster *roster, const Group *group, const Coverage *coverage,
                         Ledger *ledger, Error *error)
{
    Facts facts = {0};
    Oddities odd = {0};
    int status = compare_gpu_lists(roster, group, ledger, error);
    for (size_t i = 0; status == 0 && i < group->count; i++)
        status = facts_add(&facts, &group->members[i],
                           coverage + roster_id(roster, &group->members[i], 0), error);
    if (status == 0)
        status = find_oddities(&facts, roster->basis, &odd, error);
    if (odd.count > 0)
        qsort(odd.items, odd.count, sizeof(Oddity), compare_oddities);
    for (size_t first = 0, end; status == 0 && first < odd.count; first = end) {
        for (end = first + 1;
             end < odd.count && !compare_changes(&odd.items[first], &odd.items[end]);)
            end++;
        status = enter_change(roster, odd.items + first, end - first, ledger, error);
    }
    free(odd.items);
    free(facts.items);
    return status;
}

int compare_facts(const Roster *roster, Ledger *ledger, Error *error)
{
    Coverage *coverage = facts_coverage(roster, error);
    int status = coverage ? 0 : -1;
    for (size_t i = 0; status == 0 && i < roster->group_count; i++) {
        const Group *group = &roster->groups[i];
        if (group->count > 1 && group->members->is_reference)
            status = compare_group(roster, group, coverage, ledger, error);
    }
    free(coverage);
    return status;
}
