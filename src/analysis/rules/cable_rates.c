/* Links that have trained down, by the cabling alone. The file has no rate that a link should have,
 * so similar links vote: those between the same models, and those of the same switch. */
#include <math.h>
#include <stdlib.h>

#include "analysis/rules/cables.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/statistics.h"

/* Which links are alike. */
typedef enum { AS_MODELS, AS_MODELS_ON_SWITCH, AS_FAR_SWITCH, AS_NAMES, LIKENESS_COUNT } Likeness;

typedef struct {
    const CableRate *fastest; /* of its links, which is what it is known to be able to do */
    bool has_adapters;
    size_t trunks;      /* links to other switches, */
    size_t slow_trunks; /* and those that are slow, at the rate of the first */
    const Cable *first_slow;
} SwitchSurvey;

typedef struct {
    Rules *rules;
    const Cabling *cabling;
    const CabledPort **owners;
    SwitchSurvey *switches;                    /* by device */
    const CableRate *(*usual)[LIKENESS_COUNT]; /* by cable; NULL where too few are alike */
} RateSurvey;

static bool is_trunk(const Cabling *cabling, const Cable *cable)
{
    return cable_device(cabling, cable, 1)->kind == IB_SWITCH;
}

static const CableRate *faster(const CableRate *a, const CableRate *b)
{
    return !a || (b && b->gbit > a->gbit) ? b : a;
}

static const CableRate *slower(const CableRate *a, const CableRate *b)
{
    return !a || !b ? NULL : b->gbit < a->gbit ? b : a;
}

static uint64_t key_of_port(const RateSurvey *survey, const CabledPort *port)
{
    const Cabling *cabling = survey->cabling;
    uint64_t key = key_with_text(0, survey->rules->components->nodes[port->node].model);
    if (port->nic)
        key = key_with_text(key_with_text(key, port->nic->pci_id), port->nic->board_id);
    for (int end = 0; end < 2; end++)
        key = key_with(key, cable_device(cabling, port->cable, end)->model);
    return key_with(key_with(key, port->slot), port->slots);
}

/* For links between switches the two likenesses by a switch stand for its two ends. 0 abstains. */
static uint64_t key_of(const RateSurvey *survey, size_t position, Likeness likeness, int end)
{
    const Cabling *cabling = survey->cabling;
    const Cable *cable = &cabling->cables[position];
    const CabledPort *port = survey->owners[position];
    const IbDevice *far = cable_device(cabling, cable, 1);
    if (cable->rate.gbit == 0)
        return 0;
    if (is_trunk(cabling, cable)) {
        bool from_leaf = survey->switches[cable->ends[0].device].has_adapters ||
                         survey->switches[cable->ends[1].device].has_adapters;
        uint64_t models =
            key_with(0, cable_device(cabling, cable, 0)->model) + key_with(0, far->model);
        return likeness == AS_NAMES
                   ? 0
                   : key_with(likeness == AS_MODELS ? models : cable->ends[end].device, from_leaf);
    }
    if (end > 0 || likeness == AS_FAR_SWITCH)
        return 0;
    if (likeness != AS_NAMES)
        return !port || !port->name
                   ? 0
                   : key_with(key_of_port(survey, port),
                              likeness == AS_MODELS ? UNKNOWN : (int64_t)cable->ends[0].device);
    AdapterName name = adapter_name(far->description);
    uint64_t key = key_with(key_with(host_family(&name), far->model), cable->ends[0].device);
    return *name.host ? key_with_text(key, name.device) : 0;
}

/* Of the ends of cables in the group: the highest rate that enough of them reach. */
static const CableRate *elect(const Cabling *cabling, Group ends, Likeness likeness, double *rates)
{
    if (ends.count < (likeness == AS_NAMES ? LEAST_REPEATS : 2))
        return NULL;
    for (size_t i = 0; i < ends.count; i++)
        rates[i] = cabling->cables[ends.members[i] / 2].rate.gbit;
    double share = likeness == AS_NAMES ? CABLING_MAJORITY : USUAL_RATE_SHARE;
    double rate =
        statistics_ranked(rates, ends.count, ends.count - (size_t)ceil(share * (double)ends.count));
    size_t at = 0;
    while (cabling->cables[ends.members[at] / 2].rate.gbit != rate)
        at++;
    return &cabling->cables[ends.members[at] / 2].rate;
}

static int vote(RateSurvey *survey, Likeness likeness, uint64_t *keys, double *rates)
{
    size_t count = 2 * survey->cabling->cable_count;
    for (size_t i = 0; i < count; i++)
        keys[i] = key_of(survey, i / 2, likeness, (int)(i % 2));
    Partition groups;
    int status = partition_create(&groups, keys, count, survey->rules->error);
    for (size_t i = 0; status == 0 && i < groups.count; i++) {
        Group ends = partition_group(&groups, i);
        const CableRate *usual =
            keys[*ends.members] ? elect(survey->cabling, ends, likeness, rates) : NULL;
        for (size_t k = 0; usual && k < ends.count; k++) {
            bool far = likeness == AS_MODELS_ON_SWITCH && ends.members[k] % 2;
            survey->usual[ends.members[k] / 2][far ? AS_FAR_SWITCH : likeness] = usual;
        }
    }
    partition_free(&groups);
    return status;
}

/* NULL unless the link is slower. With `proven`, only a rate counts that its switches reach on some
 * port, since a model may be sold with a lower speed too. */
static const CableRate *rate_missed(const RateSurvey *survey, size_t position, bool proven)
{
    const Cable *cable = &survey->cabling->cables[position];
    const CableRate *const *usual = survey->usual[position];
    bool trunk = is_trunk(survey->cabling, cable);
    const CableRate *local = trunk ? slower(usual[AS_MODELS_ON_SWITCH], usual[AS_FAR_SWITCH])
                                   : usual[AS_MODELS_ON_SWITCH];
    const CableRate *expected = faster(usual[AS_MODELS], local);
    expected = expected ? expected : usual[AS_NAMES];
    for (int end = 0; proven && end <= trunk; end++)
        expected = slower(expected, survey->switches[cable->ends[end].device].fastest);
    return expected && cable->rate.gbit > 0 && cable->rate.gbit < expected->gbit ? expected : NULL;
}

static void survey_switches(RateSurvey *survey)
{
    const Cabling *cabling = survey->cabling;
    for (const Cable *cable = cabling->cables; cable < cabling->cables + cabling->cable_count;
         cable++) {
        bool trunk = is_trunk(cabling, cable);
        for (int end = 0; end <= trunk; end++) {
            SwitchSurvey *own = &survey->switches[cable->ends[end].device];
            own->fastest = faster(own->fastest, &cable->rate);
            own->has_adapters |= !trunk;
            own->trunks += trunk;
        }
    }
}

static void count_slow_trunks(RateSurvey *survey)
{
    for (size_t i = 0; i < survey->cabling->cable_count; i++) {
        const Cable *cable = &survey->cabling->cables[i];
        for (int end = 0;
             end < 2 && is_trunk(survey->cabling, cable) && rate_missed(survey, i, false); end++) {
            SwitchSurvey *own = &survey->switches[cable->ends[end].device];
            own->first_slow = own->first_slow ? own->first_slow : cable;
            own->slow_trunks += own->first_slow->rate.gbit == cable->rate.gbit;
        }
    }
}

static bool has_only_slow_trunks(const SwitchSurvey *own)
{
    return own->trunks >= 2 && own->slow_trunks == own->trunks;
}

/* A switch whose links to others all run at one lower rate may be cabled so on purpose. Links that
 * lead only to nodes that were not swept are no fault of this result. */
static Culprit *state_trunk(const RateSurvey *survey, const Cable *cable, const char *text)
{
    const Leaves *leaves = &survey->rules->components->leaves;
    int ranks[2];
    for (int end = 0; end < 2; end++) {
        uint32_t device = cable->ends[end].device;
        const SwitchSurvey *own = &survey->switches[device];
        Group members = leaves_members(leaves, device);
        ranks[end] = members.count ? 2 : own->has_adapters;
        if (!has_only_slow_trunks(own))
            continue;
        if (own->first_slow != cable)
            return NULL;
        Culprit *note =
            rule_on_part(survey->rules, PART_UPLINK, members, SEVERITY_NOTE, "degraded-link",
                         "each of its %zu links to other switches runs at %s", own->trunks, text);
        note->at_switch = &survey->cabling->devices[device];
        return note;
    }
    int lower = ranks[1] > ranks[0];
    Culprit *culprit = rule_on_part(
        survey->rules, PART_UPLINK, leaves_members(leaves, cable->ends[lower].device),
        ranks[lower] == 1 ? SEVERITY_NOTE : SEVERITY_FAULT, "degraded-link", "link at %s", text);
    culprit->at_switch = cable_device(survey->cabling, cable, lower);
    culprit->cable = cable;
    return culprit;
}

static void check_cable(const RateSurvey *survey, size_t position)
{
    const Cable *cable = &survey->cabling->cables[position];
    bool as_note = is_trunk(survey->cabling, cable) &&
                   (has_only_slow_trunks(&survey->switches[cable->ends[0].device]) ||
                    has_only_slow_trunks(&survey->switches[cable->ends[1].device]));
    const CableRate *expected = rate_missed(survey, position, !as_note);
    if (!expected)
        return;
    char text[SENTENCE_SIZE];
    text_format(text, sizeof text, "%dx%s in the cabling file, where similar links have %dx%s",
                cable->rate.lanes, cable->rate.speed, expected->lanes, expected->speed);
    Culprit *culprit;
    if (is_trunk(survey->cabling, cable)) {
        if (!(culprit = state_trunk(survey, cable, text)))
            return;
        culprit->zones = ON_NETWORK;
        culprit->stands_alone = true;
    } else {
        culprit = rule_on_cables(survey->rules, survey->owners, &cable, 1, "degraded-nic");
        text_format(culprit->text, sizeof culprit->text, "link at %s", text);
        /* It must not explain the cells of GPUs that may use other ports. */
        culprit->stands_alone |= culprit->endpoint_count > 1 && !survey->owners[position]->name;
    }
    culprit->measured = cable->rate.gbit;
    culprit->expected = expected->gbit;
}

void rules_on_cable_rates(Rules *rules, const CabledPort **owners)
{
    const Cabling *cabling = rules->components->leaves.cabling;
    RateSurvey survey = {rules, cabling, owners,
                         memory_array(cabling->device_count, sizeof *survey.switches, rules->error),
                         memory_array(cabling->cable_count, sizeof *survey.usual, rules->error)};
    uint64_t *keys = memory_array(2 * cabling->cable_count, sizeof *keys, rules->error);
    double *rates = memory_array(2 * cabling->cable_count, sizeof *rates, rules->error);
    if (survey.switches && survey.usual && keys && rates) {
        survey_switches(&survey);
        if (vote(&survey, AS_MODELS, keys, rates) < 0 ||
            vote(&survey, AS_MODELS_ON_SWITCH, keys, rates) < 0 ||
            vote(&survey, AS_NAMES, keys, rates) < 0)
            rules->status = -1;
        count_slow_trunks(&survey);
    } else {
        rules->status = -1;
    }
    for (size_t i = 0; rules->status == 0 && i < cabling->cable_count; i++)
        check_cable(&survey, i);
    free(survey.switches);
    free((void *)survey.usual);
    free(keys);
    free(rates);
}
