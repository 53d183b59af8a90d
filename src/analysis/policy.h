/* Every threshold of the diagnosis. A "ratio" is how many times worse a value is than expected, and
 * a "share" is a part of 1. Users read the comments, in `toposweep help thresholds`. */
#pragma once

#include "model/matrix/matrix.h"

/* --- The least loss that counts, for a part in both directions (ratios) --- */

/* One lost NVLink of 18 costs 1.059, and healthy boards differ by 1.04 from slot to slot. */
static const double LEAST_RATE_LOSS = 1.048;
/* NICs and their routes vary more than NVLinks. */
static const double LEAST_NETWORK_LOSS = 1.065;
/* Where a CPU or its memory takes part: host copies, PCIe paths with no node of the same type,
 * and other tools' averages over message sizes. Healthy ones differ by 1.12. */
static const double LEAST_HOST_LOSS = 1.14;
/* A NIC's own value is one measurement, the best of a few, so it gets twice a pair's allowance. */
static const double LEAST_NIC_LOSS = 1.13;
/* One pair with nothing else against it. Among many, noise takes 1.15 from one twice running. */
static const double LEAST_PAIR_LOSS = 1.18;
/* Healthy A100 boards read 410 and 520 GB/s in both directions at once. A CPU-timed latency, and a
 * rate between host memory on a busy node, move nearly as much. */
static const double LEAST_UNSTEADY_LOSS = 1.3;
/* Staged and loaded values vary by 1.7 on healthy machines, as do other tools' host copies, which
 * may have crossed a socket. */
static const double LEAST_ADVISORY_LOSS = 1.8;
/* A latency between host memory follows the scheduler. */
static const double LEAST_HOST_LATENCY_LOSS = 15;
/* Factors on the logarithm of those: for a latency, and for one direction or one pair. */
static const double LATENCY_FACTOR = 2;
static const double FEW_CELLS_FACTOR = 1.5;

/* --- Gaps (ratios) --- */

/* The gain of a slow part that shows a repair where no peers do: below the least loss, above noise.
 */
static const double LEAST_RECOVERY = 1.04;
/* Worth a note or a retest, whatever the noise. */
static const double NOTABLE_GAP = 1.25;
/* Far apart: no design of identical hardware, and no ordinary noise, gives this. */
static const double FAR_GAP = 1.5;
/* A merged sweep is outdated if later ones are so much faster in this share of its values. It is
 * well below the gap at which a node that its own sweep found healthy is a fault. */
static const double OTHER_LEVEL_GAP = 1.3;
static const double OTHER_LEVEL_SHARE = 0.9;
/* One value that nothing bears out. An outlier or a collision takes up to half. */
static const double LONE_CELL_GAP = 2.2;
/* NVLink is at least so much faster than the PCIe beside it, so such a gap may be a bridge. */
static const double OTHER_MEDIUM_GAP = 3;
/* What a farther kind of path costs at most by design: another rail, or the other socket. */
static const double OTHER_PATH_GAP = 4;
/* More flows than this seldom collide on one uplink, so a greater loss needs no retest. */
static const double BEYOND_CONGESTION_GAP = 5;

/* --- Noise --- */

/* Of a rate, as a standard deviation of its logarithm, assumed until the values show another. */
static const double PRIOR_NOISE = 0.015;
/* How many values, or parts, that assumption weighs. */
enum { PRIOR_WEIGHT = 4 };
/* Standard deviations by which a part must be slow: 1 in 10^6 by chance. */
static const double PART_DEVIATIONS = 5;
/* The same for the spread from part to part, which is skewed and estimated from few. */
static const double SPREAD_DEVIATIONS = 6.5;
/* Standard deviations within which two values agree. */
static const double AGREEING_DEVIATIONS = 3;
/* The chance that noise faults something in one healthy result. */
static const double FALSE_ALARM_CHANCE = 0.001;
/* The least chance that what made a pair slow in one metric did so in a second. */
static const double SECOND_METRIC_CHANCE = 0.1;
/* The share of values that are outliers, assumed until the values show more. */
static const double PRIOR_OUTLIER_SHARE = 0.001;

/* --- Design --- */

/* The share of comparable values that makes a level the healthy one, wherever those values lie. */
static const double COMMON_LEVEL_SHARE = 0.4;
/* What all further tiers of switches together may cost a rate (ratio), and one a latency (us). */
static const double MOST_TIER_LOSS = 2.6;
static const double MOST_TIER_DELAY = 2.5;
/* The same for a rate and one tier, where only lone nodes lie beyond it. */
static const double MOST_HOP_LOSS = 1.6;
/* Nodes whose latency is so much higher than the nearest pairs' have another switch between them.
 * Healthy nodes of one switch differ by up to 1.08 (ratio). */
static const double LEAST_HOP = 1.11;
/* No NIC and no PCIe link carries more (GB/s), so a faster pair crossed NVLink. */
static const double FASTEST_NETWORK = 125;
/* Of values that should be alike, this quantile is a healthy one, though most may be slow. */
static const double HEALTHY_QUANTILE = 0.7;
/* Of a node's pairs, the first is one with a bridge (1 in 7 of 8 GPUs), the second one without. */
static const double BRIDGED_QUANTILE = 0.93;
static const double UNBRIDGED_QUANTILE = 0.6;
/* A NIC is on the rail with which it has this share of a rail's usual gain: clearly over half. */
static const double RAIL_GAIN_SHARE = 0.6;
/* A group with a greater share of the GPUs may be a switch of its own that no value shows. */
static const double LARGEST_UPLINK_SHARE = 0.3;

/* --- Attribution --- */

/* A part is cleared if more than this share of its pairs, beyond noise, is healthy. */
static const double MOST_HEALTHY_SHARE = 0.03;
/* A pair shows a loss if it has this share of its logarithm, which leaves room for noise. */
static const double SAME_LOSS_SHARE = 0.75;
/* Damage is even: its pairs scatter by less than this share of their loss. */
static const double UNEVEN_SHARE = 0.15;
/* A GPU with this share of bad pairs says nothing of what congestion does to others. */
static const double SUSPECT_SHARE = 0.85;
/* Parts of one NVLink domain with the same loss share a switch, unless as many would meet in one
 * domain with this chance, given how common faults are elsewhere. */
static const double SAME_DOMAIN_CHANCE = 0.05;
/* So many slow, or failed, pairs with no part in common lie in the fabric. */
enum { SLOW_PAIRS_OF_FABRIC = 5, FAILED_PAIRS_OF_FABRIC = 13 };
/* Partners that must fail, and outages that must recur, before they point at their common part. */
enum { LEAST_REPEATS = 3 };
/* Pairs that a sweep retests at most: so many, and one for every so many GPUs. */
enum { RETEST_BASE = 48, GPUS_PER_RETEST = 8 };
/* Retested pairs that speak for a whole part, or for the other slow pairs of a fabric. */
enum { RETESTS_OF_PART = 2, RETESTS_OF_FABRIC = 8 };

/* --- Rated speeds (shares of the signalling rate that a part's best pair must reach) --- */

/* Healthy copies reach 0.81 to 0.97 of NVLink, 0.74 of XGMI and 0.67 to 0.87 of PCIe. */
static const double RATED_NVLINK_SHARE = 0.7;
static const double RATED_OTHER_SHARE = 0.5;
/* Of a port, through MPI's protocols or from host memory. */
static const double RATED_NIC_SHARE = 0.6;
/* Of a port, for plain RDMA writes within one PCIe switch. Clouds accept 0.94, and RoCE with
 * packets of 1 KiB reaches 0.92. */
static const double RATED_RDMA_SHARE = 0.75;
/* Packet headers take a fifth of a PCIe link. */
static const double PCIE_PAYLOAD_SHARE = 0.8;
/* Staging through the host reaches 0.2 of a fast port, and TCP less than 0.06. A NIC that reads a
 * GPU through a CPU's root complex may do no better. */
static const double RATED_STAGED_SHARE = 0.08;
/* Parts within this ratio of their share pass or fail together, by their median. Otherwise a loss
 * that all have would drain those that noise puts below the limit. */
static const double NEAR_RATED_LIMIT = 1.065;

/* --- Collectives --- */

/* The share of its links' one-way rate that NCCL's ring reaches at large sizes, or a little less:
 * 235 of 275 GB/s on A100 boards, 360 of 390 on H100 boards, and over 0.9 of InfiniBand. */
static const double NCCL_SHARE = 0.8;
/* The same where all ranks at once contend for what a pair had alone: PCIe uplinks and the link
 * between sockets and, in an all-to-all, the network's uplinks. */
static const double NCCL_CONTENDED_SHARE = 0.25;
/* What a launch and each step of a ring add, generously (us). */
static const double COLLECTIVE_START_US = 50;
static const double COLLECTIVE_STEP_US = 4;
/* Those values are rough, and a wrong route costs far more: TCP or host memory over 10 (ratio). */
static const double LEAST_LOSS_AGAINST_LINKS = 2;
/* Between host memory a collective also waits for the scheduler on every node (ratio). */
static const double LEAST_HOST_COLLECTIVE_LOSS = 3;
/* A smaller collective mostly times its launch. The second stands in for an unrecorded size. */
static const double STEADY_COLLECTIVE_BYTES = 16 << 20;
static const double ASSUMED_COLLECTIVE_BYTES = 64 << 20;
/* Nodes with which a suspect is run at most; and where no node is known to be healthy. */
enum { PARTNERS_OF_SUSPECT = 6, PARTNERS_AMONG_SUSPECTS = 3 };

/* --- Tiers --- */

/* The least step (ratios): within a node, where NVLink is twice as fast as PCIe and PCIe's own
 * steps are mostly smaller; on the network; and in slowness under load, which varies with the
 * schedule too. */
static const double ISLAND_RATIO = 1.8;
static const double NETWORK_RATIO = 1.03;
static const double CROWDING_RATIO = 1.2;
/* Shares of what a pair's ends can do. Between the two, a pair counts as slow in part. */
static const double UNCROWDED_SHARE = 0.87;
static const double CROWDED_SHARE = 0.72;
/* Of a logarithm. Logs round their values, so equal ones don't prove less noise than this. */
static const double LEAST_STEP_NOISE = 0.002;
/* Samples of one edge share their errors in part, so more than these don't lower its noise. */
static const double INDEPENDENT_SAMPLES = 8;
/* A step's height in standard deviations, for a weak tier and a clear one. The best split of pure
 * noise has 2.7. */
static const double LEAST_SEPARATION = 4;
static const double CLEAR_SEPARATION = 8;
/* The share of a group's own edges that may be slow, as those of its broken parts are. */
static const double MOST_SLOW_WITHIN = 0.25;
/* How often a pair within a group is slow for other reasons, against one between groups: as
 * assumed, and at most. */
static const double STRAY_SLOWNESS = 0.1;
static const double MOST_STRAY_SLOWNESS = 0.35;
/* Log-likelihoods that a grouping must gain beyond what choosing it costs: 3 is odds of 20 to 1. */
static const double LEAST_STEP_EVIDENCE = 5;
static const double LEAST_CONTENTION_EVIDENCE = 3;
static const double CLEAR_CONTENTION_EVIDENCE = 10;

/* --- Cabling (shares) --- */

/* Of similar links, that must reach a rate for a slower one to have trained down. Of two, one will
 * do.
 */
static const double USUAL_RATE_SHARE = 0.5;
/* Of the NICs of a slot, or the adapters on a leaf, that must agree for the others to be wrong. */
static const double CABLING_MAJORITY = 0.66;
/* Of all NICs, that must be on their slot's leaf for a fabric to have rails. Two leaves that are
 * cabled in any order reach 0.6 to 0.7. */
static const double RAIL_ORDER_SHARE = 0.75;
/* Of scattered bad pairs, that must have an end on one leaf to be its fault. The rest is noise. */
static const double COMMON_SWITCH_SHARE = 0.9;

/* --- Counters --- */

/* A healthy link retries now and then; a sweep loads each for seconds only. */
enum { RETRIES_OF_A_FAULT = 10 };
/* In a long sweep it may also have so many symbol or CRC errors, which is NVSentinel's limit. */
static const double HEALTHY_ERRORS_AN_HOUR = 120;
/* A port stands out with so many times its even part of what all ports counted or, among few ports,
 * with this share of it. */
static const double OUTSTANDING_COUNT = 10;
static const double OUTSTANDING_SHARE = 0.4;
/* Gaps for each packet. Every gap repeats a window of about 100 packets, so this costs a tenth. */
static const double LOSS_SHARE_OF_A_FAULT = 0.001;
/* NVML's clock event reasons that are no setting: hardware and thermal slowdown, the power brake.
 */
enum { THROTTLED_BY_HARDWARE = 0x8 | 0x20 | 0x40 | 0x80 };
/* A flap cuts through a window of packets, and the healthy partner may count each of them. */
enum { GAPS_OF_A_FLAP = 1024 };
/* A program raises these by a bad kernel or by being ended, as a sweep's ranks may be. */
static const int XIDS_OF_PROGRAMS[] = {13, 31, 43, 45};
/* Those of memory, links and firmware on which Azure's health checks drain a node, and the
 * uncontained and the unrecovered ECC error. Any other is a note. */
static const int XIDS_OF_FAULTS[] = {48, 56, 57, 58, 62, 63, 64, 65,  68,  69,
                                     73, 74, 79, 80, 81, 92, 95, 119, 120, 140};
/* A node takes a wrong route as a whole if this share of its GPUs do. Where all data leaves by one
 * NIC, that NIC's own GPU is right. */
static const double WRONG_ROUTE_SHARE = 0.5;

/* --- Soaks --- */

/* Seconds with nothing moving. A burst takes a fiftieth, and TCP repeats a lost packet in a fifth.
 */
static const double STALL_SECONDS = 0.7;
/* Rounds with a stall or a failure. One may have any cause, such as a sweep of the subnet manager.
 */
enum { OUTAGES_OF_A_FAULT = 2 };
/* A long soak of many nodes has unrelated ones. So they must be on one NIC, GPU or link, or within
 * so many seconds, */
static const double OUTAGE_WINDOW = 600;
/* or so many plus as many times the other nodes' mean, which is far beyond chance. */
enum { SCATTERED_OUTAGES = 4 };
/* A ratio. A soak's rate includes its checks, which slow down with a warm GPU's clock. */
static const double LEAST_DECAY = 1.18;
/* Intervals on each side of a decay: a slow partner spoils two in a row at most. */
enum { INTERVALS_OF_A_LEVEL = 3 };

/* --- History --- */

/* A ratio; twice its logarithm for a latency. Healthy parts move by less with the room's
 * temperature, and this is well before `check` names a part. */
static const double LEAST_TREND = 1.02;
/* Standard deviations of a trend or a step. Thousands of series are searched for their best start.
 */
static const double TREND_DEVIATIONS = 5.5;
/* Variances that a late start or an early end of a decline must explain, to be believed. */
static const double BEND_VARIANCES = 6;
/* A faster loss is a drop, and has no daily rate. */
static const double DAYS_OF_DECLINE = 3;
/* A decline is steady if its sweeps scatter by at most so many times what other parts' do, or by
 * this share of its loss. */
static const double STEADY_SCATTER = 2.5;
static const double STEADY_SHARE = 0.1;
/* Sweeps that a trend takes at least, those of them in decline, and those that make a level. */
enum { SWEEPS_OF_TREND = 6, SWEEPS_IN_DECLINE = 4, SWEEPS_OF_LEVEL = 3 };
/* Nodes of a sweep that speak for a larger cluster's network. Fewer may all be far apart. */
enum { NODES_OF_NETWORK_LEVEL = 8 };
/* Sweeps on each side of an upgrade that show its effect. More would take a drift for one. */
enum { SWEEPS_AROUND_CHANGE = 5 };
/* With a third of the nodes busy each night, one in 60,000 misses so many sweeps by chance. */
static const double UNSWEPT_DAYS = 10;
/* A fault that recurs is gone once it has stayed away so many times its longest pause. */
static const double PAUSES_UNTIL_GONE = 3;
/* Seconds by which a result may be dated ahead of this machine's clock. MUNGE allows no more
 * between the nodes of a Slurm cluster. */
static const double CLOCK_SKEW = 300;
/* Merged sweeps that are further apart than a weekend may have seen two faults of the same size. */
static const double DAYS_OF_ONE_EPISODE = 4;
/* A short outage of more nodes says nothing of any one of them. */
enum { NODES_OF_SHORT_OUTAGE = 5 };
/* Notes that are reported once they recur LEAST_REPEATS times: each alone may be chance. */
static const char *const NOTES_THAT_MAY_RECUR[] = {"short-outage", "throttled",   "rising-errors",
                                                   "port-errors",  "packet-loss", "xid"};

/* What carries a cell's data: the network, NVLink between nodes, the node, or one GPU and its host.
 */
typedef enum { ZONE_NETWORK, ZONE_DOMAIN, ZONE_NODE, ZONE_OWN, ZONE_COUNT } Zone;

/* In which they are judged. Within a node a GPU has several partners that are alike. */
static const Zone zone_order[ZONE_COUNT] = {ZONE_NODE, ZONE_DOMAIN, ZONE_NETWORK, ZONE_OWN};

/* Losses as logarithms of ratios. INFINITY where no loss will do. */
typedef struct {
    double note;
    double fault;
} Tolerance;

Tolerance policy_tolerance(const Matrix *matrix, const Metric *metric, Zone zone);
