/* The schedule against a statement of its own of what pairs share: nodes are described by a few
 * numbers, from which both their inventories and each pair's resources follow. */
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "schedule/schedule.h"

typedef enum { NVSWITCH, BRIDGED, PCIE, NO_PEER_ACCESS, SHARED_CARDS, HOST, KIND_COUNT } Kind;

typedef struct {
    Kind kind;
    int count;      /* endpoints; with shared cards, two on each */
    int per_nic;    /* cards on a NIC, which hangs beside the first of them; 0: NICs unknown */
    int per_switch; /* cards below one PCIe uplink */
    int per_socket; /* a multiple of per_switch */
} Shape;

enum { NODE_LIMIT = 2048, SLOTS = 32 };
/* A resource is a node, one of these and a slot. */
enum { CARD, NIC, UPLINK, SOCKET_LINK, PART_COUNT };

typedef struct {
    Result result;
    Shape shapes[NODE_LIMIT];
    int node_count;
    size_t count;
    ScheduleOptions options;
} Cluster;

typedef struct {
    size_t ids[16];
    size_t count;
} Uses;

typedef struct {
    ScheduleSize size;
    uint64_t bound; /* the most pairs on one resource */
    uint8_t *met;   /* by a * count + b */
} Walk;

static const Shape dgx = {NVSWITCH, 8, 1, 1, 4};
static Error error;

static void use_between_nodes(ScheduleOptions *options, Transport transport)
{
    options->transports[WITHIN_NVLINK_DOMAIN] = options->transports[OVER_NETWORK] = transport;
}

static int card_of(const Shape *shape, int index)
{
    return shape->kind == SHARED_CARDS ? index / 2 : index;
}

static void set_path(PciePath *path, const char *pci, int pcie_switch)
{
    path->count = 3;
    TEXT_COPY(path->hops[0].pci, pci);
    text_format(path->hops[1].pci, PCI_SIZE, "0000:%02x:00.0", 0xc0 + pcie_switch);
    text_format(path->hops[2].pci, PCI_SIZE, "0000:00:%02x.0", pcie_switch);
}

static void add_gpu(Inventory *inventory, const Shape *shape, int card)
{
    Gpu *gpu = inventory_add_gpu(inventory, &error);
    assert_non_null(gpu);
    text_format(gpu->pci, PCI_SIZE, "0000:%02x:00.0", 0x10 + card);
    gpu->package = gpu->numa = card / shape->per_socket;
    set_path(&gpu->pcie, gpu->pci, card / shape->per_switch);
    memset(gpu->peer_access, shape->kind != NO_PEER_ACCESS, sizeof gpu->peer_access);
    gpu->nvlink_count = shape->kind == NVSWITCH || shape->kind == BRIDGED;
    gpu->nvlinks[0].active = 1;
    gpu->nvlinks[0].end = shape->kind == NVSWITCH ? NVLINK_TO_SWITCH : NVLINK_TO_GPU;
    if (shape->kind == BRIDGED)
        text_format(gpu->nvlinks[0].remote_pci, PCI_SIZE, "0000:%02x:00.0", 0x10 + (card ^ 1));
}

static void add_inventory(Cluster *cluster, const char *name, const Shape *shape)
{
    Inventory *inventory = inventory_create(name, &error);
    assert_non_null(inventory);
    for (int card = 0; card <= card_of(shape, shape->count - 1); card++) {
        if (shape->kind != HOST)
            add_gpu(inventory, shape, card);
        if (card % shape->per_socket == 0) {
            NumaNode *numa = APPEND(inventory->numa_nodes, inventory->numa_count, &error);
            assert_non_null(numa);
            numa->index = numa->package = card / shape->per_socket;
        }
        if (shape->per_nic && card % shape->per_nic == 0) {
            Nic *nic = inventory_add_nic(inventory, &error);
            assert_non_null(nic);
            text_format(nic->name, LABEL_SIZE, "ib%d", card / shape->per_nic);
            text_format(nic->pci, PCI_SIZE, "0000:%02x:00.0", 0x60 + card);
            nic->numa = card / shape->per_socket;
            set_path(&nic->pcie, nic->pci, card / shape->per_switch);
        }
    }
    assert_ok(result_add_inventory(&cluster->result, inventory, &error), &error);
}

static void add_nodes(Cluster *cluster, int count, Shape shape)
{
    for (; count > 0; count--) {
        char name[16];
        text_format(name, sizeof name, "n%d", cluster->node_count);
        cluster->shapes[cluster->node_count++] = shape;
        add_inventory(cluster, name, &shape);
        for (int index = 0; index < shape.count; index++) {
            Endpoint *endpoint = matrix_add_endpoint(&cluster->result.matrix, name, index, &error);
            assert_non_null(endpoint);
            int card = card_of(&shape, index);
            endpoint->kind = shape.kind == HOST ? ENDPOINT_HOST : ENDPOINT_GPU;
            endpoint->shared = shape.kind == SHARED_CARDS;
            endpoint->numa = card / shape.per_socket;
            if (shape.kind != HOST)
                text_format(endpoint->pci, PCI_SIZE, "0000:%02x:00.0", 0x10 + card);
            if (shape.per_nic) {
                endpoint->rail = card / shape.per_nic;
                text_format(endpoint->nic, LABEL_SIZE, "ib%d", endpoint->rail);
            }
            cluster->count++;
        }
    }
}

static Cluster *cluster_of(int count, Shape shape)
{
    Cluster *cluster = memory_array(1, sizeof *cluster, &error);
    assert_non_null(cluster);
    use_between_nodes(&cluster->options, TRANSPORT_NCCL);
    add_nodes(cluster, count, shape);
    return cluster;
}

static Cluster *random_cluster(int endpoints, uint64_t *random)
{
    Cluster *cluster = cluster_of(0, dgx);
    while (endpoints > 0) {
        Shape shape = {(Kind)random_below(random, KIND_COUNT), 1 + (int)random_below(random, 10),
                       (int)random_below(random, 5), 1 << random_below(random, 3),
                       4 << random_below(random, 2)};
        for (uint64_t like = 1 + random_below(random, 3); like > 0 && endpoints > 0; like--) {
            shape.count = shape.count < endpoints ? shape.count : endpoints;
            add_nodes(cluster, 1, shape);
            endpoints -= shape.count;
        }
    }
    if (random_below(random, 2))
        use_between_nodes(&cluster->options, TRANSPORT_STAGED_MPI);
    if (random_below(random, 4) == 0)
        cluster->options.transports[WITHIN_NODE] = TRANSPORT_PINNED_HOST;
    return cluster;
}

static void release(Cluster *cluster, Walk *walk)
{
    result_free(&cluster->result);
    free(cluster);
    free(walk->met);
}

static void use(Uses *uses, const Endpoint *end, int part, int slot)
{
    size_t id = ((size_t)end->node_id * PART_COUNT + (size_t)part) * SLOTS + (size_t)slot;
    for (size_t i = 0; i < uses->count; i++)
        if (uses->ids[i] == id)
            return;
    uses->ids[uses->count++] = id;
}

static void use_network(const Cluster *cluster, const Endpoint *end, Uses *uses)
{
    const Shape *shape = &cluster->shapes[end->node_id];
    int card = card_of(shape, end->index);
    int beside = shape->per_nic ? card - card % shape->per_nic : card;
    bool turns_in_switch = shape->per_nic && shape->kind != HOST &&
                           cluster->options.transports[OVER_NETWORK] == TRANSPORT_NCCL &&
                           beside / shape->per_switch == card / shape->per_switch;
    use(uses, end, NIC, shape->per_nic ? card / shape->per_nic : 0);
    if (!turns_in_switch && shape->kind != HOST)
        use(uses, end, UPLINK, card / shape->per_switch);
    if (!turns_in_switch && shape->per_nic)
        use(uses, end, UPLINK, beside / shape->per_switch);
    if (beside / shape->per_socket != card / shape->per_socket)
        use(uses, end, SOCKET_LINK, 0);
}

static Uses uses_of(const Cluster *cluster, Pair pair)
{
    const Endpoint *a = &cluster->result.matrix.endpoints[pair.a];
    const Endpoint *b = &cluster->result.matrix.endpoints[pair.b];
    const Shape *shape = &cluster->shapes[a->node_id];
    int x = card_of(shape, a->index);
    int y = card_of(&cluster->shapes[b->node_id], b->index);
    Uses uses = {.count = 0};
    use(&uses, a, CARD, x);
    use(&uses, b, CARD, y);
    if (a->node_id != b->node_id) {
        use_network(cluster, a, &uses);
        use_network(cluster, b, &uses);
        return uses;
    }
    bool forced = cluster->options.transports[WITHIN_NODE] == TRANSPORT_PINNED_HOST;
    bool linked = x == y || shape->kind == NVSWITCH || (shape->kind == BRIDGED && (x ^ 1) == y);
    if (linked && !forced)
        return uses;
    if (shape->kind != HOST && (forced || shape->kind == NO_PEER_ACCESS ||
                                x / shape->per_switch != y / shape->per_switch)) {
        use(&uses, a, UPLINK, x / shape->per_switch);
        use(&uses, a, UPLINK, y / shape->per_switch);
    }
    if (x / shape->per_socket != y / shape->per_socket)
        use(&uses, a, SOCKET_LINK, 0);
    return uses;
}

static bool networked(const Cluster *cluster, size_t a, size_t b)
{
    return cluster->result.matrix.endpoints[a].node_id !=
           cluster->result.matrix.endpoints[b].node_id;
}

static bool cross_rail(const Cluster *cluster, size_t a, size_t b)
{
    int x = cluster->result.matrix.endpoints[a].rail;
    int y = cluster->result.matrix.endpoints[b].rail;
    return networked(cluster, a, b) && x != y && x != UNKNOWN && y != UNKNOWN;
}

/* Fails if a round is empty or shares a resource, a pair comes twice, or the size was wrong. */
static Walk walk_schedule(const Cluster *cluster, Schedule *schedule)
{
    assert_ok(schedule ? 0 : -1, &error);
    size_t resources = (size_t)cluster->node_count * PART_COUNT * SLOTS;
    uint64_t *last_round = calloc(2 * resources, sizeof *last_round);
    Walk walk = {.met = calloc(cluster->count * cluster->count, 1)};
    assert_true(last_round && walk.met);
    uint64_t *loads = last_round + resources;
    for (Round round; schedule_next(schedule, &round);) {
        assert_true(round.count > 0);
        walk.size.rounds++;
        walk.size.pairs += round.count;
        bool any_network = false;
        for (const Pair *pair = round.pairs; pair < round.pairs + round.count; pair++) {
            assert_true(pair->a < pair->b && pair->b < cluster->count);
            assert_int_equal(walk.met[pair->a * cluster->count + pair->b]++, 0);
            walk.met[pair->b * cluster->count + pair->a]++;
            any_network |= networked(cluster, pair->a, pair->b);
            Uses uses = uses_of(cluster, *pair);
            for (size_t i = 0; i < uses.count; i++) {
                assert_true(last_round[uses.ids[i]] != walk.size.rounds);
                last_round[uses.ids[i]] = walk.size.rounds;
                if (++loads[uses.ids[i]] > walk.bound)
                    walk.bound = loads[uses.ids[i]];
            }
        }
        walk.size.network_rounds += any_network;
    }
    ScheduleSize promised = schedule_size(schedule);
    assert_memory_equal(&promised, &walk.size, sizeof promised);
    schedule_destroy(schedule);
    free(last_round);
    return walk;
}

static Walk walk_plan(Cluster *cluster)
{
    assert_ok(matrix_finish(&cluster->result.matrix, &error), &error);
    return walk_schedule(cluster, schedule_create(&cluster->result, &cluster->options, &error));
}

static Walk walk_full_plan(Cluster *cluster)
{
    Walk walk = walk_plan(cluster);
    for (size_t a = 0; a < cluster->count; a++)
        for (size_t b = a + 1; b < cluster->count; b++)
            assert_int_equal(walk.met[a * cluster->count + b],
                             !(cluster->options.same_rail && cross_rail(cluster, a, b)));
    return walk;
}

static uint64_t full_rounds(Cluster *cluster)
{
    Walk walk = walk_full_plan(cluster);
    release(cluster, &walk);
    return walk.size.rounds;
}

static void unlike_nodes_get_every_pair_once_in_close_to_the_fewest_rounds(void **state)
{
    (void)state;
    uint64_t random = 1;
    uint64_t rounds = 0;
    uint64_t bounds = 0;
    for (int count = 1; count <= 300; count++) {
        Cluster *cluster = random_cluster(count, &random);
        cluster->options.same_rail = count % 5 == 0;
        Walk walk = walk_full_plan(cluster);
        /* The bound is not always within reach: three endpoints need three rounds, not two. */
        assert_true(walk.size.rounds <= walk.bound + walk.bound / 4 + 2);
        rounds += walk.size.rounds;
        bounds += walk.bound;
        release(cluster, &walk);
    }
    assert_true(rounds <= bounds + bounds / 100);
}

static void endpoints_that_share_nothing_take_the_rounds_of_a_round_robin(void **state)
{
    (void)state;
    static const int counts[] = {2, 3, 4, 5, 7, 8, 9, 18, 23, 24, 63, 72, 299, 300, 521, 528};
    uint64_t random = 2;
    assert_int_equal(full_rounds(cluster_of(1, (Shape){NVSWITCH, 1, 1, 1, 4})), 0);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        Cluster *cluster = cluster_of(0, dgx);
        for (int left = counts[i], size; left > 0; left -= size) {
            size = 1 + (int)random_below(&random, left < 8 ? (uint64_t)left : 8);
            add_nodes(cluster, 1, (Shape){NVSWITCH, size, 1, 1, 4});
        }
        assert_int_equal(full_rounds(cluster), counts[i] - 1 + counts[i] % 2);
    }
}

static void shared_parts_force_their_rounds_and_no_more(void **state)
{
    (void)state;
    /* Four cards with two ranks each: a card has 2 x 6 pairs with the others and one of its own. */
    assert_int_equal(full_rounds(cluster_of(1, (Shape){SHARED_CARDS, 8, 1, 1, 4})), 13);
    /* 16 pairs cross the link between the sockets. None leaves room for the 4 of each socket that
     * take both of its uplinks. */
    assert_int_equal(full_rounds(cluster_of(1, (Shape){PCIE, 8, 1, 2, 4})), 20);
    /* Staged, all 6 pairs of four GPUs cross their one uplink; with peer access none does. */
    assert_int_equal(full_rounds(cluster_of(1, (Shape){NO_PEER_ACCESS, 4, 1, 4, 4})), 6);
    assert_int_equal(full_rounds(cluster_of(1, (Shape){PCIE, 4, 1, 4, 4})), 3);
    /* Each NIC carries 2 x 24 pairs, and is idle while its two GPUs meet each other. */
    assert_in_range(full_rounds(cluster_of(4, (Shape){NVSWITCH, 8, 2, 2, 4})), 49, 50);
    /* With a NIC for each GPU, the shared parts of PCIe nodes have rounds to spare. */
    assert_int_equal(full_rounds(cluster_of(5, (Shape){PCIE, 8, 1, 2, 4})), 39);

    /* Nodes of 4, 4, 2 and 8 with unknown NICs: the last one's carries 8 x 10 pairs. */
    Cluster *cluster = cluster_of(2, (Shape){HOST, 4, 0, 1, 8});
    add_nodes(cluster, 1, (Shape){HOST, 2, 0, 1, 8});
    add_nodes(cluster, 1, (Shape){HOST, 8, 0, 1, 8});
    assert_int_equal(full_rounds(cluster), 80);
}

static void gpudirect_spares_the_uplink_that_staging_shares(void **state)
{
    (void)state;
    Shape two_on_a_switch = {NVSWITCH, 8, 1, 2, 4};
    assert_int_equal(full_rounds(cluster_of(4, two_on_a_switch)), 31);
    Cluster *staged = cluster_of(4, two_on_a_switch);
    use_between_nodes(&staged->options, TRANSPORT_STAGED_MPI);
    /* Each uplink carries 2 x 24 pairs. Most of the 7 rounds within nodes fit in beside them. */
    assert_in_range(full_rounds(staged), 48, 48 + 3);
}

static void pairs_within_nodes_can_keep_to_rounds_of_their_own(void **state)
{
    (void)state;
    for (int nodes = 4; nodes <= 66; nodes += 62) {
        Cluster *cluster = cluster_of(nodes, dgx);
        cluster->options.nodes_apart = true;
        Walk walk = walk_full_plan(cluster);
        assert_int_equal(walk.size.rounds - walk.size.network_rounds, 7);
        assert_in_range(walk.size.network_rounds, 8 * (nodes - 1), 8 * nodes - 1);
        release(cluster, &walk);
    }
}

static void a_multi_node_clique_uses_no_nic_and_no_rail(void **state)
{
    (void)state;
    Cluster *cluster = cluster_of(18, (Shape){NVSWITCH, 4, 2, 1, 4});
    for (size_t n = 0; n < cluster->result.inventory_count; n++)
        for (size_t i = 0; i < 4; i++)
            TEXT_COPY(cluster->result.inventories[n]->gpus[i].clique, "rack1");
    cluster->options.same_rail = true;
    assert_ok(matrix_finish(&cluster->result.matrix, &error), &error);
    Schedule *schedule = schedule_create(&cluster->result, &cluster->options, &error);
    assert_non_null(schedule);
    assert_int_equal(schedule_size(schedule).pairs, 72 * 71 / 2);
    assert_int_equal(schedule_size(schedule).rounds, 71);
    schedule_destroy(schedule);
    release(cluster, &(Walk){.met = NULL});
}

static void plans_too_large_to_store_stay_close_to_the_fewest_rounds(void **state)
{
    (void)state;
    uint64_t random = 3;
    for (int variant = 0; variant < 6; variant++) {
        Cluster *cluster = variant < 2 ? random_cluster(600, &random)
                                       : cluster_of(100, (Shape){NVSWITCH, 8, 2, 2, 4});
        if (variant >= 2)
            add_nodes(cluster, 100, (Shape){PCIE, 4, 1, variant < 4 ? 1 : 2, 4});
        cluster->options.same_rail = variant % 2;
        cluster->options.informative = variant >= 4;
        if (variant >= 4)
            use_between_nodes(&cluster->options, TRANSPORT_STAGED_MPI);
        Walk walk = walk_full_plan(cluster);
        /* The last has rails that only some nodes' uplinks tie together: they take turns. */
        uint64_t allowed = variant == 5 ? 2 * walk.bound : walk.bound;
        assert_true(walk.size.rounds <= allowed + allowed / 16);
        release(cluster, &walk);
    }
    Cluster *rails = cluster_of(200, dgx);
    rails->options.same_rail = true;
    assert_int_equal(full_rounds(rails), 7 + 199);
}

static void a_listed_plan_has_just_its_pairs(void **state)
{
    (void)state;
    uint64_t random = 4;
    for (int count = 2; count <= 90; count += 4) {
        Cluster *cluster = random_cluster(count, &random);
        assert_ok(matrix_finish(&cluster->result.matrix, &error), &error);
        static Pair pairs[90 * 90];
        size_t listed = 0;
        for (uint32_t a = 0; a < cluster->count; a++)
            for (uint32_t b = a + 1; b < cluster->count; b++)
                if (random_below(&random, 4) == 0)
                    pairs[listed++] = (Pair){a, b};
        const Result *result = &cluster->result;
        Walk walk = walk_schedule(
            cluster, schedule_create_listed(result, &cluster->options, pairs, listed, &error));
        assert_int_equal(walk.size.pairs, listed);
        for (size_t i = 0; i < listed; i++)
            assert_true(walk.met[pairs[i].a * cluster->count + pairs[i].b]);
        assert_null(schedule_create_listed(result, &cluster->options, &(Pair){0, 90}, 1, &error));
        assert_contains(error.text, "no pair");
        release(cluster, &walk);
    }
}

/* How many different nodes an endpoint meets, on its own rail or across. */
static int nodes_met(const Cluster *cluster, const Walk *walk, size_t a, bool across)
{
    const Endpoint *endpoints = cluster->result.matrix.endpoints;
    int count = 0;
    uint32_t last = UINT32_MAX;
    for (size_t b = 0; b < cluster->count; b++)
        if (walk->met[a * cluster->count + b] && networked(cluster, a, b) &&
            cross_rail(cluster, a, b) == across && endpoints[b].node_id != last) {
            last = endpoints[b].node_id;
            count++;
        }
    return count;
}

static size_t reach(const Cluster *cluster, const Walk *walk, bool *seen, size_t from)
{
    size_t count = 1;
    seen[from] = true;
    for (size_t to = 0; to < cluster->count; to++)
        if (walk->met[from * cluster->count + to] && !seen[to])
            count += reach(cluster, walk, seen, to);
    return count;
}

/* Fails unless every pair within a node is there and the pairs connect the whole cluster. */
static Walk walk_quick_plan(Cluster *cluster)
{
    cluster->options.quick = true;
    Walk walk = walk_plan(cluster);
    for (size_t a = 0; a < cluster->count; a++)
        for (size_t b = a + 1; b < cluster->count && !networked(cluster, a, b); b++)
            assert_true(walk.met[a * cluster->count + b]);
    bool seen[NODE_LIMIT] = {false};
    assert_int_equal(reach(cluster, &walk, seen, 0), cluster->count);
    return walk;
}

/* With several nodes on both sides of every GPU and NIC, one culprit can't pass for another. */
static void a_quick_plan_takes_every_gpu_to_several_nodes_in_a_fixed_number_of_rounds(void **state)
{
    (void)state;
    static const int node_counts[] = {9, 10, 11, 16, 33, 128};
    for (size_t i = 0; i < COUNT_OF(node_counts); i++)
        for (int per_nic = 1; per_nic <= 2; per_nic++) {
            Cluster *cluster = cluster_of(node_counts[i], (Shape){NVSWITCH, 8, per_nic, 1, 4});
            Walk walk = walk_quick_plan(cluster);
            int sat_out = node_counts[i] % 2;
            assert_int_equal(walk.size.network_rounds, 8 * per_nic);
            assert_int_equal(walk.size.rounds, 8 * per_nic + 7);
            for (size_t a = 0; a < cluster->count; a++) {
                assert_in_range(nodes_met(cluster, &walk, a, false), 5 - sat_out, 5);
                assert_in_range(nodes_met(cluster, &walk, a, true), 3 - sat_out, 3);
            }
            release(cluster, &walk);
        }
}

static void a_quick_plan_takes_every_gpu_of_two_racks_to_its_rail_in_both(void **state)
{
    (void)state;
    Cluster *cluster = cluster_of(36, (Shape){NVSWITCH, 4, 1, 1, 4});
    for (size_t n = 0; n < cluster->result.inventory_count; n++)
        for (size_t i = 0; i < 4; i++)
            TEXT_COPY(cluster->result.inventories[n]->gpus[i].clique, n % 2 ? "rack1" : "rack2");
    cluster->options.quick = true;
    Walk walk = walk_plan(cluster);
    for (size_t a = 0; a < cluster->count; a++) {
        int met[2] = {0, 0};
        for (size_t b = 0; b < cluster->count; b++)
            met[(a / 4 + b / 4) % 2] += a % 4 == b % 4 && walk.met[a * cluster->count + b];
        assert_in_range(met[0], 1, 3);
        assert_in_range(met[1], 1, 4);
    }
    release(cluster, &walk);
}

static void a_quick_plan_covers_unlike_nodes(void **state)
{
    (void)state;
    uint64_t random = 5;
    for (int count = 1; count <= 300; count += 3) {
        Cluster *cluster = random_cluster(count, &random);
        Walk walk = walk_quick_plan(cluster);
        assert_true(walk.size.network_rounds <= 8 * 10 + 10);
        for (size_t a = 0; a < cluster->count && cluster->node_count >= 9; a++)
            assert_true(nodes_met(cluster, &walk, a, false) + nodes_met(cluster, &walk, a, true) >=
                        2);
        release(cluster, &walk);
    }
}

static void a_quick_plan_on_separate_rails_never_leaves_them(void **state)
{
    (void)state;
    Cluster *cluster = cluster_of(20, dgx);
    add_nodes(cluster, 12, (Shape){NVSWITCH, 4, 1, 1, 4});
    cluster->options.same_rail = true;
    Walk walk = walk_quick_plan(cluster);
    for (size_t a = 0; a < cluster->count; a++) {
        assert_true(nodes_met(cluster, &walk, a, false) >= 5);
        assert_int_equal(nodes_met(cluster, &walk, a, true), 0);
    }
    release(cluster, &walk);
}

static void an_informative_plan_is_the_quick_one_and_then_the_rest(void **state)
{
    (void)state;
    uint64_t random = 6;
    for (int count = 1; count <= 120; count += 7) {
        Cluster *cluster = random_cluster(count, &random);
        cluster->options.informative = true;
        cluster->options.nodes_apart = count % 3 == 0;
        cluster->options.same_rail = count % 2;
        Walk walk = walk_full_plan(cluster);
        Schedule *whole = schedule_create(&cluster->result, &cluster->options, &error);
        cluster->options.quick = true;
        Schedule *quick = schedule_create(&cluster->result, &cluster->options, &error);
        assert_true(whole && quick);
        for (Round expected, round; schedule_next(quick, &expected);) {
            assert_true(schedule_next(whole, &round));
            assert_int_equal(round.count, expected.count);
            assert_memory_equal(round.pairs, expected.pairs, round.count * sizeof(Pair));
        }
        schedule_destroy(whole);
        schedule_destroy(quick);
        release(cluster, &walk);
    }
}

/* A copy of the cluster's endpoints, with a value for the pairs that were met. */
static Matrix result_of(const Cluster *cluster, const uint8_t *met, int night)
{
    Matrix matrix = {0};
    const Endpoint *ends = cluster->result.matrix.endpoints;
    Metric *metric = matrix_add_metric(&matrix, &metric_catalogue[METRIC_BANDWIDTH], &error);
    assert_non_null(metric);
    clock_format(1e9 + 86400 * night, matrix.run.finished);
    for (uint32_t a = 0; a < cluster->count; a++) {
        assert_non_null(matrix_add_endpoint(&matrix, ends[a].node, ends[a].index, &error));
        for (uint32_t b = 0; b < cluster->count; b++)
            if (met[a * cluster->count + b])
                assert_ok(cells_add(&metric->values, a, b, 1, &error), &error);
    }
    assert_ok(matrix_finish(&matrix, &error), &error);
    return matrix;
}

/* Each GPU has 88 partners on other nodes, and gets up to eight new ones a night. */
static void quick_plans_with_the_oldest_first_come_to_every_pair(void **state)
{
    (void)state;
    Cluster *cluster = cluster_of(12, dgx);
    Walk all = walk_quick_plan(cluster);
    for (int night = 0; night < 11; night++) {
        Matrix earlier = result_of(cluster, all.met, night);
        cluster->options.earlier = &earlier;
        Walk walk = walk_quick_plan(cluster);
        assert_true(walk.size.network_rounds <= 2 * all.size.network_rounds + 8);
        for (size_t i = 0; i < cluster->count * cluster->count; i++)
            all.met[i] |= walk.met[i];
        free(walk.met);
        matrix_free(&earlier);
    }
    for (size_t i = 0; i < cluster->count * cluster->count; i++)
        assert_int_equal(all.met[i], i % (cluster->count + 1) != 0);
    release(cluster, &all);
}

/* The earlier result has all pairs but one. */
static void a_full_plan_with_the_oldest_first_begins_with_what_was_not_seen(void **state)
{
    (void)state;
    uint64_t random = 7;
    for (int count = 1; count <= 120; count += 17) {
        Cluster *cluster = random_cluster(count, &random);
        cluster->options.same_rail = count % 2;
        cluster->options.nodes_apart = count % 3 == 0;
        Walk seen = walk_full_plan(cluster);
        Pair missed = {0, (uint32_t)cluster->count - 1};
        while (missed.b > 0 && !(seen.met[missed.b] && networked(cluster, 0, missed.b)))
            missed.b--;
        seen.met[missed.b] = seen.met[missed.b * cluster->count] = 0;
        Matrix earlier = result_of(cluster, seen.met, 0);
        cluster->options.earlier = &earlier;
        free(walk_full_plan(cluster).met);
        Schedule *schedule = schedule_create(&cluster->result, &cluster->options, &error);
        assert_non_null(schedule);
        Round round;
        bool found = missed.b == 0;
        for (size_t i = 0, more = schedule_next(schedule, &round); more && i < round.count; i++)
            found |= pair_compare(&round.pairs[i], &missed) == 0;
        assert_true(found);
        schedule_destroy(schedule);
        matrix_free(&earlier);
        release(cluster, &seen);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unlike_nodes_get_every_pair_once_in_close_to_the_fewest_rounds),
        cmocka_unit_test(endpoints_that_share_nothing_take_the_rounds_of_a_round_robin),
        cmocka_unit_test(shared_parts_force_their_rounds_and_no_more),
        cmocka_unit_test(gpudirect_spares_the_uplink_that_staging_shares),
        cmocka_unit_test(pairs_within_nodes_can_keep_to_rounds_of_their_own),
        cmocka_unit_test(a_multi_node_clique_uses_no_nic_and_no_rail),
        cmocka_unit_test(plans_too_large_to_store_stay_close_to_the_fewest_rounds),
        cmocka_unit_test(a_listed_plan_has_just_its_pairs),
        cmocka_unit_test(a_quick_plan_takes_every_gpu_to_several_nodes_in_a_fixed_number_of_rounds),
        cmocka_unit_test(a_quick_plan_takes_every_gpu_of_two_racks_to_its_rail_in_both),
        cmocka_unit_test(a_quick_plan_covers_unlike_nodes),
        cmocka_unit_test(a_quick_plan_on_separate_rails_never_leaves_them),
        cmocka_unit_test(an_informative_plan_is_the_quick_one_and_then_the_rest),
        cmocka_unit_test(quick_plans_with_the_oldest_first_come_to_every_pair),
        cmocka_unit_test(a_full_plan_with_the_oldest_first_begins_with_what_was_not_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
