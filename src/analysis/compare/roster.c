#include "analysis/compare/roster.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

int roster_add_result(Roster *roster, const Result *result, Error *error)
{
    size_t count = roster->result_count;
    uint32_t *first_id = APPEND(roster->first_ids, count, error);
    const Result **slot =
        first_id ? memory_append(&roster->results, &roster->result_count, sizeof(Result *), error)
                 : NULL;
    if (!slot)
        return -1;
    *slot = result;
    *first_id = (uint32_t)roster->seat_count;
    roster->seat_count += result->matrix.endpoint_count;
    return 0;
}

uint32_t roster_id(const Roster *roster, const Member *member, uint32_t position)
{
    return roster->first_ids[member->source] + position;
}

const Endpoint *member_first_endpoint(const Member *member)
{
    return &member->result->matrix.endpoints[member->node->endpoints[0]];
}

/* Boyer and Moore's majority vote. */
const char *member_model(const Member *member)
{
    const char *model = "";
    size_t lead = 0;
    for (size_t i = 0; i < member->card_count; i++) {
        if (lead == 0)
            model = member->cards[i].model;
        lead = strcmp(model, member->cards[i].model) == 0 ? lead + 1 : lead - 1;
    }
    return model;
}

/* Newer drivers put the vendor before the same model's name. */
static const char *plain_model(const char *model)
{
    static const char vendor[] = "NVIDIA ";
    return strncmp(model, vendor, strlen(vendor)) == 0 ? model + strlen(vendor) : model;
}

static Card card_of_gpu(const Gpu *gpu)
{
    return (Card){.pci = gpu->pci,
                  .partition = UNKNOWN,
                  .index = gpu->index,
                  .model = plain_model(gpu->model),
                  .uuid = gpu->uuid,
                  .gpu = gpu,
                  .position = UNKNOWN};
}

static Card card_of_endpoint(const Member *member, uint32_t position)
{
    const Endpoint *endpoint = &member->result->matrix.endpoints[position];
    const Gpu *gpu = inventory_gpu_of(member->inventory, endpoint);
    return (Card){.pci = *endpoint->pci || !gpu ? endpoint->pci : gpu->pci,
                  .partition = endpoint->partition,
                  .index = endpoint->index,
                  .model = plain_model(*endpoint->model || !gpu ? endpoint->model : gpu->model),
                  .uuid = *endpoint->uuid || !gpu ? endpoint->uuid : gpu->uuid,
                  .gpu = gpu,
                  .position = (int)position};
}

static int list_cards(Member *member, Error *error)
{
    const Inventory *inventory = member->inventory;
    const Endpoint *first = member_first_endpoint(member);
    size_t gpus =
        inventory && first->kind == ENDPOINT_GPU && !first->shared ? inventory->gpu_count : 0;
    member->cards = memory_array(member->node->endpoint_count + gpus, sizeof(Card), error);
    if (!member->cards)
        return -1;
    bool listed[GPU_LIMIT] = {false};
    for (size_t i = 0; i < member->node->endpoint_count; i++) {
        Card card = card_of_endpoint(member, member->node->endpoints[i]);
        member->cards[member->card_count++] = card;
        if (gpus > 0 && card.gpu)
            listed[card.gpu - inventory->gpus] = true;
    }
    for (size_t i = 0; i < gpus; i++)
        if (!listed[i])
            member->cards[member->card_count++] = card_of_gpu(&inventory->gpus[i]);
    return 0;
}

Member *roster_add_member(Roster *roster, size_t source, const Node *node, Error *error)
{
    Member *member = APPEND(roster->members, roster->member_count, error);
    if (!member)
        return NULL;
    bool siblings = roster->basis == BASIS_SIBLINGS;
    *member = (Member){.source = source,
                       .result = roster->results[source],
                       .node = node,
                       .inventory = result_inventory(roster->results[source], node->name),
                       .judged = siblings || source == 0,
                       .is_reference = siblings || source > 0};
    TEXT_COPY(member->name, node->name);
    return list_cards(member, error) < 0 ? NULL : member;
}

/* A whole card may be written with partition 0 or with none. */
static int compare_addresses(const void *a, const void *b)
{
    const Card *x = a;
    const Card *y = b;
    int order = strcmp(x->pci, y->pci);
    return order ? order
                 : (x->partition > 0 ? x->partition : 0) - (y->partition > 0 ? y->partition : 0);
}

static int compare_slots(const void *a, const void *b)
{
    return (((const Card *)a)->slot > ((const Card *)b)->slot) -
           (((const Card *)a)->slot < ((const Card *)b)->slot);
}

const Card *member_card(const Member *member, int slot)
{
    return bsearch(&(Card){.slot = slot}, member->cards, member->card_count, sizeof(Card),
                   compare_slots);
}

/* The anchor's cards are in the order of their addresses. */
static const Card *find_address(const Member *anchor, const Card *card)
{
    return *card->pci
               ? bsearch(card, anchor->cards, anchor->card_count, sizeof *card, compare_addresses)
               : NULL;
}

/* Of cards in the order of their addresses. */
static bool repeats_an_address(const Member *member)
{
    for (size_t i = 1; i < member->card_count; i++)
        if (*member->cards[i].pci && !compare_addresses(&member->cards[i - 1], &member->cards[i]))
            return true;
    return false;
}

/* A lost GPU shifts the indexes after it, so addresses come first. But like nodes, and one node
 * after a firmware update, may number their buses differently: then the index is the slot. */
static void assign_slots(Member *member, const Member *anchor, Basis basis)
{
    size_t found = 0;
    for (size_t i = 0; i < member->card_count; i++)
        found += find_address(anchor, &member->cards[i]) != NULL;
    size_t fewer =
        member->card_count < anchor->card_count ? member->card_count : anchor->card_count;
    bool by_address = member != anchor && !repeats_an_address(member) &&
                      !repeats_an_address(anchor) &&
                      (basis == BASIS_EARLIER ? 2 * found > fewer : found >= fewer);
    for (size_t i = 0; i < member->card_count; i++) {
        Card *card = &member->cards[i];
        const Card *match = by_address ? find_address(anchor, card) : card;
        card->slot = match ? match->index : -1 - card->index;
    }
}

static void seat_group(Roster *roster, const Group *group)
{
    Member *anchor = group->members;
    for (Member *member = anchor; member < anchor + group->count; member++)
        qsort(member->cards, member->card_count, sizeof(Card), compare_addresses);
    for (size_t i = 0; i < group->count; i++)
        assign_slots(&group->members[i], anchor, roster->basis);
    for (Member *member = anchor; member < anchor + group->count; member++) {
        qsort(member->cards, member->card_count, sizeof(Card), compare_slots);
        for (const Card *card = member->cards; card < member->cards + member->card_count; card++)
            if (card->position != UNKNOWN)
                roster->seats[roster_id(roster, member, (uint32_t)card->position)] =
                    (Seat){&member->result->matrix.endpoints[card->position], member, card->slot};
    }
}

static int compare_members(const void *a, const void *b)
{
    const Member *x = a;
    const Member *y = b;
    if (x->group != y->group)
        return x->group < y->group ? -1 : 1;
    if (x->is_reference != y->is_reference)
        return x->is_reference ? -1 : 1;
    if (x->card_count != y->card_count)
        return x->card_count > y->card_count ? -1 : 1;
    return text_compare_natural(x->name, y->name);
}

int roster_finish(Roster *roster, Error *error)
{
    roster->seats = memory_array(roster->seat_count, sizeof(Seat), error);
    roster->groups = memory_array(roster->member_count, sizeof(Group), error);
    if (!roster->seats || !roster->groups)
        return -1;
    if (roster->member_count > 0)
        qsort(roster->members, roster->member_count, sizeof(Member), compare_members);
    for (size_t i = 0; i < roster->member_count; i++) {
        if (i == 0 || roster->members[i].group != roster->members[i - 1].group)
            roster->groups[roster->group_count++].members = &roster->members[i];
        roster->groups[roster->group_count - 1].count++;
    }
    for (size_t i = 0; i < roster->group_count; i++)
        seat_group(roster, &roster->groups[i]);
    return 0;
}

void roster_free(Roster *roster)
{
    for (size_t i = 0; i < roster->member_count; i++)
        free(roster->members[i].cards);
    free(roster->members);
    free(roster->results);
    free(roster->first_ids);
    free(roster->groups);
    free(roster->seats);
    *roster = (Roster){0};
}
