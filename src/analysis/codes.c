#include "analysis/codes.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"

static const CodeRow measured[] = {
    {"slow-gpu late-gpu", "fault",
     "The pairs of one GPU, or of the same GPU in every node, have too little bandwidth (slow) or "
     "too much latency (late).",
     "Look at its links and clocks (nvidia-smi nvlink -s, nvidia-smi -q) and reset it; if it stays "
     "slow, have it replaced."},
    {"slow-nic late-nic", "fault",
     "The pairs of the GPUs behind one NIC have too little bandwidth or too much latency.",
     "Check the port's rate and error counters (ibstat, perfquery), its cable, and its PCIe link "
     "(lspci -vv)."},
    {"slow-node late-node", "fault",
     "A node has too little bandwidth or too much latency on the network, between its GPUs, or "
     "both.",
     "Compare its settings with a healthy node's (toposweep compare), and check its ports and "
     "Fabric Manager."},
    {"slow-link late-link", "fault",
     "One pair of GPUs or of nodes has too little bandwidth or too much latency, in one direction "
     "or both.",
     "Measure the pair in depth (toposweep pair), and check the error counters along its path."},
    {"slow-uplink late-uplink failed-uplink", "fault",
     "Pairs that leave a group of nodes are slow, have high latency or fail, while the group is "
     "healthy within.",
     "Check the ports and cables between these nodes' switch and the next tier (iblinkinfo)."},
    {"slow-switch late-switch failed-switch", "fault",
     "With --ibnetdiscover: all pairs that pass through one leaf switch are slow, have high "
     "latency "
     "or fail, or those that do all pass through it.",
     "Check the switch's power, temperature and log, and its ports' rates and errors (iblinkinfo, "
     "ibqueryerrors); draining nodes won't help."},
    {"degraded-link", "fault or note",
     "With --ibnetdiscover: a link between two switches runs at a lower rate than similar links. "
     "It "
     "is "
     "a note if it serves no swept node, or if all such links of a switch have that rate.",
     "Reseat or replace that cable (mlxlink shows its errors), then save the output of "
     "ibnetdiscover again."},
    {"wrong-rail", "fault or note",
     "With --ibnetdiscover: a NIC is cabled to the leaf switch of another rail. It is a note for a "
     "node that was not swept.",
     "Move the cables, then save the output of ibnetdiscover again."},
    {"odd-leaf", "note",
     "With --ibnetdiscover: a NIC is on another leaf switch than the same NIC of the nodes beside "
     "it.",
     "Move the cable, unless it is there on purpose."},
    {"not-in-cabling", "note", "With --ibnetdiscover: the file lacks these nodes or NICs.",
     "Save the output of ibnetdiscover again, from each subnet. If they stay out, look for a "
     "switch "
     "that is down."},
    {"slow-rail late-rail failed-rail", "fault",
     "The pairs of the same NIC in every node are slow, have high latency or fail.",
     "Check this rail's switches, and the firmware and settings of this NIC on all nodes."},
    {"slow-cells late-cells failed-cells", "fault",
     "Pairs with no part in common, as behind a bad spine, or all pairs, are slow, have high "
     "latency or fail.",
     "Look for a switch or a setting that these pairs share (ibdiagnet); draining nodes won't "
     "help."},
    {"failed-gpu lost-gpu unusable-gpu", "fault",
     "A GPU's transfers failed or its kernels stalled; the sweep gave up on it; or it is present "
     "but can't be used.",
     "Look for Xid errors in the kernel's log, then reset the GPU."},
    {"failed-nic nic-down degraded-nic", "fault or note",
     "A NIC's transfers failed; a port that a GPU needs is down; or a port runs below others of "
     "its model. It is a note if a lone node's port may never have been cabled, or if only other "
     "models are faster.",
     "Check the port's cable and its switch port (ibstat, iblinkinfo)."},
    {"failed-node lost-node", "fault",
     "A node's transfers failed, or the sweep gave up on it. The finding has the reason.",
     "Read the node's kernel log, and check its ports (ibstat)."},
    {"failed-link", "fault", "One pair timed out, failed with an error or could not connect.",
     "Measure the pair again (toposweep pair), and check the route between its ends."},
    {"corrupt-gpu corrupt-nic corrupt-node corrupt-link corrupt-uplink corrupt-rail corrupt-cells "
     "corrupt-switch",
     "fault", "The part delivered wrong bytes. No later clean run withdraws this.",
     "Run no jobs on it. Check ACS, the IOMMU and the driver's version, then the hardware."},
    {"swapped-rails", "fault", "Two NICs of a node are cabled to each other's rails.",
     "Swap the two cables."},
    {"failed-run", "fault", "An imported log reports a failure.",
     "Read the log, and run the test again on fewer nodes to find the cause."},
    {"not-swept", "fault", "A node of --expect is not in the result.",
     "See why the job did not get it (sinfo -R)."},
    {"earlier-fault", "fault",
     "In a merged result: the last sweep or soak that tested the part found a fault, which the "
     "merged values alone don't show.",
     "Check that run's own result for the details. After a repair, sweep or soak the node in the "
     "same way, and merge that."},
    {"untested", "note",
     "A GPU or node has no bandwidth within its node, or with other nodes, where others have. The "
     "verdict is INCOMPLETE.",
     "Sweep it again."},
    {"large-gap", "note", "Some paths or nodes read far below others, by design or not.",
     "Give your own limits with --spec, or a known good result with --baseline."},
    {"congestion", "note",
     "Pairs were slow under load, and normal when retested alone. Expect this on an oversubscribed "
     "or busy fabric.",
     ""},
    {"short-outage", "note",
     "Transfers failed for a while, and worked when tried again. If it recurs, look for a port "
     "that flaps.",
     ""},
    {"separate-rails", "note", "Only GPUs on the same rail reach each other.", ""},
    {"unpinnable-numa", "note",
     "Host memory could not be pinned on one NUMA node, which may have none for the job.", ""},
    {"time-sliced", "note", "Ranks took turns on one card, so their latencies are left out.",
     "Give each rank its own GPU, or start MPS."},
};

static const CodeRow of_collectives[] = {
    {"slow-collective failed-collective", "fault",
     "A collective is slow, hangs or fails with one node, which is drained; with two nodes "
     "together, of which one is; or only with several together, of which none is.",
     "Run nccl-tests there with NCCL_DEBUG=INFO, and compare its log, driver and Fabric Manager "
     "with a healthy node's."},
    {"corrupt-collective", "fault",
     "A collective gave wrong values. No later clean run withdraws this.",
     "Run no jobs there. Check the GPUs' ECC counters, ACS, the IOMMU and NCCL's version."},
    {"collective-setup", "fault",
     "A collective is slow, hangs or fails on all groups of a kind, or only on the whole job, and "
     "no measured link explains that. No node is drained.",
     "Read NCCL_DEBUG=INFO for the transport that it takes; check the NCCL_* variables, "
     "/etc/nccl.conf, its network plugin and GPUDirect RDMA."},
};

static const CodeRow of_routes[] = {
    {"below-rated", "fault",
     "A GPU's best pair, or its copies with the host, reach too small a share of its links' or "
     "ports' rated speed.",
     "Over NVLink check Fabric Manager and the links; over PCIe every link up to the CPU; on the "
     "network GPUDirect RDMA and ACS."},
    {"unrated-gpu", "note", "The model has no rating, so an evenly slow node may pass.",
     "Give your own limits with --spec, or a known good result with --baseline."},
    {"no-peer-access", "fault",
     "Copies go through the host, where the hardware or the same slots elsewhere have peer access.",
     "Check that Fabric Manager runs, that MIG is off, and that the NVLinks are up (nvidia-smi "
     "nvlink -s)."},
    {"left-domain", "fault or note",
     "A tray is in no NVLink domain while others of its type are, or NVML says that it has no "
     "partition or has not registered. The latter is a note where nothing shows a rack.",
     "Check the tray's fabric state (nvidia-smi -q) and the NVLink partition."},
    {"no-imex", "fault",
     "A node can't map the memory of the other nodes in its NVLink domain. The finding says why.",
     "Check that nvidia-imex runs and knows all nodes (nvidia-imex-ctl -N), and that the job has a "
     "channel (SwitchType=switch/nvidia_imex)."},
    {"fabric-health", "fault or note",
     "NVML's health mask shows degraded bandwidth, an unhealthy route or a wrong configuration. A "
     "recovery is a note.",
     "Read the fabric's health (nvidia-smi -q) and the switch trays' log."},
    {"tcp-on-infiniband", "fault",
     "Data went over TCP beside a working RDMA port, and you did not ask for that.",
     "Use an MPI that is built with UCX, and check UCX_TLS and the memory-lock limit."},
    {"no-gpudirect", "fault",
     "The GPU's memory could not be registered with its NIC, or the kernel has no module for that. "
     "It is not given if you asked for staged-mpi, and under MPI and NCCL only for NVIDIA's NICs "
     "and GPUs that support GPUDirect.",
     "Load nvidia-peermem or NVIDIA's open kernel module; if one is loaded, check the IOMMU and "
     "the size of BAR1."},
    {"other-nic", "fault",
     "The ports' byte counters show that a GPU's data left by a port that is not its own.",
     "Look for a setting or a plugin of UCX, NCCL or libfabric that chooses the NIC."},
    {"idle-ports", "note", "They show that it left by only some of its ports.",
     "Look for a setting or a plugin of UCX, NCCL or libfabric that chooses the NIC."},
    {"no-gdrcopy", "note", "Without gdrcopy, the latencies of cuda-mpi include CUDA copies.",
     "Load gdrdrv, or take latencies from --transport rdma."},
    {"peer-slower-than-staged", "fault",
     "Most peer copies are slower than copies through the host.",
     "Check ACS and the IOMMU, or turn peer access off (NCCL_P2P_DISABLE=1)."},
    {"near-slower-than-far", "fault",
     "Neighbours under one PCIe switch are far slower than distant GPUs. Without recorded paths, "
     "GPUs 0 and 1, 2 and 3 count as neighbours if they read alike.",
     "Turn ACS off on the PCIe switches and root ports above the GPUs, unless this is a virtual "
     "machine."},
    {"outside-spec", "fault", "A count, a GPU's median or a collective's value misses the spec.",
     "Have it repaired, or correct the spec."},
    {"unchecked-spec", "note",
     "The result has no value for a limit of the spec, or the spec has limits only for other "
     "nodes. Sweep with that probe, or check the spec's host lists.",
     ""},
};

static const CodeRow of_counters[] = {
    {"flapping-link", "fault",
     "A port's link went down, or a node's transfers stalled or failed in several separate "
     "outages.",
     "Read the port's counters at both ends (perfquery, mlxlink), then clean or replace its "
     "cable."},
    {"port-errors", "fault or note",
     "A port counted a link failure, or many link errors. A few are a note. Symptoms and retries "
     "that stand out from other ports' are only a cause.",
     "Read the port's counters at both ends (perfquery, mlxlink), then clean or replace its "
     "cable."},
    {"packet-loss", "fault or note",
     "A port has far more gaps in its packets than other ports have or one partner explains. It is "
     "a note if they are rare, if a flap can have left them, or behind a faulty uplink or spine.",
     "Read the port's counters at both ends (perfquery, mlxlink), then clean or replace its "
     "cable."},
    {"full-counter", "note", "An error counter is at its limit, and can show no more.",
     "Reset the port's counters (perfquery -R), and sweep again."},
    {"rising-errors", "fault or note",
     "A GPU had an uncorrected ECC error or remapped a row for one, or counted many NVLink errors "
     "or PCIe replays. A few, and corrected errors, are a note.",
     "Read the counters (nvidia-smi -q) and the kernel's log; have the GPU serviced if they keep "
     "rising."},
    {"xid", "fault or note",
     "A GPU raised an XID error. Those of XIDS_OF_FAULTS among the thresholds are faults.",
     "Look the number up in NVIDIA's Xid catalogue, and keep an nvidia-bug-report."},
    {"needs-reset", "fault or note",
     "A row awaits remapping, or the driver asks for a reset, a reboot or draining. Another "
     "recovery action is a note.",
     "Reset the GPU (nvidia-smi -r) or reboot the node, and sweep again."},
    {"failed-remap", "fault", "A bad row of memory could not be remapped.",
     "Have the GPU replaced (nvidia-smi -q -d ROW_REMAPPER)."},
};

static const CodeRow of_soaks[] = {
    {"flapping-gpu-link", "fault",
     "Traffic within a node or an NVLink domain stalled or failed repeatedly.",
     "Look at its links and their errors (nvidia-smi nvlink -e), and for Xid errors in the "
     "kernel's log at those times."},
    {"flapping-fabric", "fault",
     "Pairs with no part in common stalled or failed repeatedly, at the same times. No node is "
     "drained.",
     "Read the logs of the switches and the subnet manager at those times; draining nodes won't "
     "help."},
    {"decayed", "fault or note",
     "A rate fell and stayed low to the end. Between host memory it must fall further, and is a "
     "note if all fell.",
     "Look at the temperatures (toposweep show) and the cooling, also of the NIC and its optics, "
     "and at whether the link has retrained to a lower rate."},
};

static const CodeRow of_inventories[] = {
    {"missing-gpu", "fault or note",
     "A node has fewer GPUs than others of its type, or than it had. It is a note if only the "
     "board has more slots.",
     "Look for a GPU that fell off the bus (lspci, Xid 79), then power-cycle the node."},
    {"degraded-pcie", "fault or note",
     "A link above a GPU or its NIC is narrower than both ends allow, or slower under load. It is "
     "a note if the port's limits are unknown. A Grace GPU's own links are not judged.",
     "Look at the link (lspci -vv) and the slot's settings, and power-cycle the node; if it stays "
     "so, have the part reseated."},
    {"lost-nvlink", "fault",
     "A GPU has fewer active links than its model or the same GPU in other nodes.",
     "Look at the links (nvidia-smi nvlink -s) and reset the GPU; if they stay down, have its "
     "bridge or board serviced."},
    {"gpu-in-use", "note", "Another process is on the GPU.",
     "Find the process (nvidia-smi), and sweep again when the GPU is idle."},
    {"throttled", "note", "Heat or the power brake slowed the GPU.",
     "Check the GPU's cooling and power (nvidia-smi -q -d PERFORMANCE)."},
    {"no-peermem", "note", "The peer memory module is loaded on other nodes, but not here.",
     "Load nvidia-peermem, unless the node uses dma-buf."},
    {"odd-nic-map", "note", "A GPU's nearest NIC differs from that of its slot in other nodes.",
     "Compare the node's PCIe tree and firmware with a healthy node's."},
    {"acs", "note", "ACS sends the peer traffic of a GPU or its NIC through the CPU.",
     "Turn ACS off on the PCIe switches and root ports above the GPUs, unless this is a virtual "
     "machine."},
    {"iommu", "cause", "The IOMMU translates on a node that has a fault. Try iommu=pt.", ""},
};

static const CodeRow notices[] = {
    {"relaunch", "note", "The ranks died and were started again. The notice has the reason.", ""},
    {"transport-fallback", "note",
     "A transport crashed or did not work here, so the values are those of the next one.",
     "Fix the cause that it gives, or name a transport."},
    {"staged-on-infiniband", "note",
     "Data between nodes went through host memory, which says little about the fabric.",
     "Use a CUDA-aware MPI, or NCCL."},
    {"tcp-as-asked", "note",
     "You named a transport, and UCX_TLS, OMPI_MCA_btl, NCCL_IB_DISABLE, NCCL_NET or a list of "
     "devices left it only TCP. The network is not rated.",
     ""},
    {"nics-staged", "note",
     "One rack's NICs were tested through host memory, because rdma did not work.", ""},
    {"groups-left-out", "note",
     "Some collectives could not run: NCCL is missing, or MPI can't reach the fabric.",
     "Put NCCL on LD_LIBRARY_PATH, or fix the cause that it gives."},
    {"nccl-channels", "note", "Pairs went by nccl, and all_to_all kept their channel counts.",
     "Run all_to_all in a sweep without probes of pairs."},
    {"memory-lock-limit", "note", "The ranks may lock too little memory for RDMA.",
     "Raise memlock for slurmd, and set PropagateResourceLimitsExcept=MEMLOCK."},
    {"network-down", "note",
     "The whole network failed during the sweep. All failures between nodes are then one finding.",
     "Check the switches and the subnet manager, then sweep again."},
    {"rails-separate", "note",
     "Cross-rail pairs failed, and the rest of them were left out. Give --same-rail if that is the "
     "design.",
     ""},
    {"no-gpu", "note", "No node has a GPU, so host memory was measured.", ""},
    {"like-partly", "note", "Some pairs of --like are not in this job.", ""},
    {"unsampled", "note", "An imported run of nvbandwidth measured only some pairs.",
     "Run it on all pairs to test the rest."},
    {"cut-log skipped-file small-buffers not-a-pair", "note",
     "An imported log ends early, holds no results, used buffers too small for a link's rate, or "
     "ran on a single GPU. Run the tool again.",
     ""},
};

static const CodeRow of_topology[] = {
    {"miscabled", "fault", "A node, or a leaf's nodes, measure in the group of another switch.",
     ""},
    {"undeclared-tier", "fault or note",
     "Some nodes of one switch measure in a group that no switch declares. It is a fault for "
     "several nodes of a leaf.",
     ""},
    {"unseen-tier", "note", "More groups are declared than measurement can tell apart.", ""},
    {"undeclared-node", "note", "A measured node is on no switch.", ""},
    {"no-common-root", "note", "The switches form several trees.", ""},
};

static const CodeRow of_baselines[] = {
    {"slower failing", "worse",
     "A part is slower beyond noise, or has no value where there should be one.", ""},
    {"maybe-slower", "note", "The same in a value that can't prove a fault, or in too few pairs.",
     ""},
    {"new-gpu swapped-gpu swapped-nic", "differs",
     "A slot that was empty is filled, or a GPU has another UUID, or a NIC another GUID.", ""},
    {"other-hardware", "worse if less, else differs",
     "The GPU or CPU model, PCIe width, PCIe speed under load, active NVLinks, a GPU's or NIC's "
     "state, a NIC's rate or link layer, or the number of RDMA ports differs.",
     ""},
    {"other-setting", "worse if lost, else differs",
     "A GPU's NIC, the NUMA nodes, the IOMMU's mode, peer access, GPUDirect RDMA or the peer "
     "memory module differs. ACS, gdrcopy and a port's MTU are never worse.",
     ""},
    {"other-coverage", "worse",
     "In a complete result, a GPU has no value with any other, or a node none with other nodes.",
     "Sweep it again."},
    {"other-transport", "differs", "Most of a node's pairs went by another transport, unasked.",
     ""},
    {"other-version", "note for runs, differs among nodes",
     "The driver, CUDA, MPI, the kernel, a GPU's VBIOS or a NIC's firmware differs.", ""},
    {"other-address", "note", "The GPUs have other PCI addresses.", ""},
    {"no-like", "note", "There is no other node of this type to compare with.", ""},
    {"incomparable", "note", "Some values were measured differently, and are not compared.", ""},
};

static const CodeRow of_compare[] = {
    {"faster recovered", "differs",
     "A part is faster beyond noise, or has a value where it had failed.", ""},
    {"maybe-faster", "note", "The same in a value that can't prove it, or in too few pairs.", ""},
    {"absent-node new-node", "note", "Only one of two runs has the node.", ""},
    {"other-tool incomplete", "note",
     "The values come from different tools, or a result is incomplete.", ""},
};

static const CodeRow of_history[] = {
    {"declining", "note",
     "A part, or all parts, get steadily worse from sweep to sweep. Once check names the part, "
     "this is a cause of that fault.",
     "Look at its temperature and error counters, and plan its repair before it fails."},
    {"dropped", "note",
     "A part, or all parts, became worse and stayed so, with no fault and no recorded change to "
     "explain it.",
     "Compare the sweeps on either side (toposweep compare), and ask what was done in between."},
    {"unswept", "note",
     "A node, its network or a GPU has not been measured for many days, or a node of --expect "
     "never.",
     "See why no sweep gets it (sinfo -R, squeue -w), or reserve it for one."},
};

const CodeGroup code_groups[] = {
    {"From the measurements", measured, COUNT_OF(measured), true},
    {"From the collectives", of_collectives, COUNT_OF(of_collectives), true},
    {"From rated speeds, routes and the spec", of_routes, COUNT_OF(of_routes), true},
    {"From the counters", of_counters, COUNT_OF(of_counters), true},
    {"From a soak", of_soaks, COUNT_OF(of_soaks), true},
    {"From the inventories", of_inventories, COUNT_OF(of_inventories), true},
    {"Notices of a sweep or an import", notices, COUNT_OF(notices), true},
    {"Against a declared topology", of_topology, COUNT_OF(of_topology), true},
    {"From compare, and against a baseline", of_baselines, COUNT_OF(of_baselines), true},
    {"From compare only", of_compare, COUNT_OF(of_compare), false},
    {"From history only", of_history, COUNT_OF(of_history), false},
    {0},
};

static bool has_code(const CodeRow *row, const char *code)
{
    size_t length = strlen(code);
    for (const char *word = row->codes; *word; word += strspn(word, " ")) {
        size_t own = strcspn(word, " ");
        if (own == length && strncasecmp(word, code, length) == 0)
            return true;
        word += own;
    }
    return false;
}

static const CodeRow *find(const char *code, bool only_of_check)
{
    for (const CodeGroup *group = code_groups; group->title; group++)
        for (size_t i = 0; i < group->count && (group->of_check || !only_of_check); i++)
            if (has_code(&group->rows[i], code))
                return &group->rows[i];
    return NULL;
}

const CodeRow *code_find(const char *code)
{
    return find(code, false);
}

bool code_is_known(const char *code)
{
    return find(code, true) != NULL;
}

const char *code_advice(const char *code)
{
    const CodeRow *row = code_find(code);
    return row ? row->advice : "";
}
