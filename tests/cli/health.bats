#!/usr/bin/env bats
# `toposweep health` on fake nodes. They take turns on one machine, so all such tests are here.
# bats file_tags=ranks

load common
load fake
load fabric
load health

setup() {
    mkdir "$BATS_TEST_TMPDIR/empty"
    cd "$BATS_TEST_TMPDIR/empty" || return
    export TMPDIR=$PWD HOME=$PWD
}

teardown() {
    [ -z "${BYSTANDER:-}" ] || kill "$BYSTANDER"
}

# says STATUS PATTERN [OPTION...]: in one line, and leaves nothing behind. The fake is slow.
says() {
    run "-$1" toposweep health --deadline 8m "${@:3}"
    # shellcheck disable=SC2053 # a pattern
    [[ $output == $2 && ${#lines[@]} == 1 ]]
    [ -z "$(ls -A)" ]
    no_violations
}

# lacks PROGRAM: it only fails.
lacks() {
    mkdir -p ../bin
    printf '#!/bin/sh\necho "%s: cannot open libmpi.so.40" >&2\nexit 127\n' "$1" >"../bin/$1"
    chmod +x "../bin/$1"
    PATH=$BATS_TEST_TMPDIR/bin:$PATH
}

nothing_is_left_running() {
    run -1 grep -lsa "TMPDIR=$PWD/toposweep-" /proc/[0-9]*/environ || ((status == 2))
    [ -z "$output" ]
}

@test "health: with an epilog's variables and no PATH it tests the whole node" {
    fake_node 4
    SLURM_JOB_ID=7 SLURM_JOBID=7 SLURMD_NODENAME=n9 SLURM_JOB_NODELIST='n[8-9]' SLURM_JOB_GPUS=1 \
        CUDA_VISIBLE_DEVICES=1 SLURM_SCRIPT_CONTEXT=epilog_slurmd \
        run -0 env -u PATH -u HOME -u OMPI_ALLOW_RUN_AS_ROOT "$TOPOSWEEP" health --deadline 8m
    [[ $output == "OK: 1 node, 4 of 4 GPUs; network not tested"* ]]
    [ -z "$(ls -A)" ]
}

@test "health: wrong bytes are a fault, and -o keeps a result of which check says the same" {
    fake_node 2 'corrupt=0>1'
    says 1 'FAULT: *corrupt*' -o "$RESULT"
    [ "$(toposweep check "$RESULT" --brief)" = "$output" ]
    says 2 'toposweep: *not empty*' -o "$RESULT"
}

@test "health: one GPU needs no mpirun, and is judged against a spec and a baseline" {
    fake_node 1
    lacks mpirun
    says 0 'OK: 1 node, 1 of 1 GPU;*' -o "$RESULT"
    echo '{"format": "toposweep-spec", "version": 1, "gpus": 2}' >../spec.json
    says 1 'FAULT: *outside-spec*' --spec ../spec.json
    echo '{"format": "toposweep-spec", "version": 1, "limits": [{"metric": "host_to_device", "min": 26}]}' >../spec.json
    says 1 'FAULT: *outside-spec*host_to_device*' --spec ../spec.json
    echo '{"format": "toposweep-spec", "version": 1, "faults": ["unchecked-spec"],
        "limits": [{"metric": "bandwidth", "path": "network", "min": 40}]}' >../spec.json
    says 0 'OK: *' --spec ../spec.json
    says 0 'OK: *' --baseline "$RESULT"
    FAKE_GPU+=' slow=host>0:75' says 1 'FAULT: *slow*' --baseline "$RESULT"
    says 2 'toposweep: --spec: *' --spec ../none.json
}

@test "health: GPUs with a process or another job's GPUs are left alone, and it says so" {
    fake_node 4 'corrupt=0>1' order=2,0,3,1 sticky=0@cudaSetDevice:1 hang=2@cudaSetDevice:1
    SLURM_JOB_ID=8 SLURM_JOB_GPUS=2 sleep 600 3>&- &
    BYSTANDER=$!
    FAKE_NVML=process@0=$$ says 0 'OK: 1 node, 2 of 4 GPUs;*; GPUs 0,2 left alone: in use by another job'
    FAKE_NVML="process@0=$$ process@1=$$ process@3=$$" says 3 'UNTESTED: *GPUs 0,1,2,3 left alone: in use*'
    FAKE_NVML="process@0=$$ lost@3=1" says 1 'FAULT: *GPU 3*fallen off the bus*GPUs 0,2 left alone*'
    FAKE_NVML='mig@0=1' says 0 'OK: *; GPU 2 left alone: in use*; GPU 0 left alone: split*'
}

@test "health: what a job that starts meanwhile may explain is no fault, but wrong bytes are" {
    fake_node 2 'slow=host>1:30'
    says 1 'FAULT: *GPU 1 *host_to_device*'
    put "$HWLOC_FSROOT/proc/$$/comm" python
    export FAKE_NVML="process@1=$$ process-after=$RESULT/cells.jsonl"
    says 3 'UNTESTED: *another job may have disturbed*' -o "$RESULT"
    rm -r "$RESULT"
    FAKE_GPU+=' corrupt=0>1' says 1 'FAULT: *corrupt*' -o "$RESULT"
}

@test "health: it tests the ports from NIC to NIC, and names one that is dead, slow or cut off from its GPU" {
    fake_fabric 4
    says 0 'OK: 1 node, 4 of 4 GPUs (*' --probes latency -o "$RESULT"
    RESULT+=/ports matrix_is classes '[["cross-rail","rdma"]]'
    FAKE_VERBS=dead=n1/mlx5_2 says 1 'FAULT: n1 mlx5_2 failed-nic*' --probes latency
    FAKE_VERBS=slow=n1/mlx5_0 says 1 'FAULT: n1 mlx5_0 slow-nic*' --probes latency
    FAKE_VERBS=no-dma-buf=n1/mlx5_3 says 1 'FAULT: n1 GPU 3 no-gpudirect: GPUDirect RDMA is off*' --probes latency
}

@test "health: what the fabric's design or the site's install may explain drains no node" {
    fake_fabric 6
    FAKE_VERBS=two-planes=all says 0 'OK: *network not tested*the switches may explain' --probes latency
    fake_fabric 2
    FAKE_VERBS=separate-rails=all says 0 'OK: *; network not tested (1 note)' --probes latency
    FAKE_VERBS=blocked=all says 3 'UNTESTED: *its ports: transfers fail*' --probes latency
    FAKE_VERBS=no-rc=all says 3 'UNTESTED: *its ports: *has no reliable queue pairs*' --probes latency
    NCCL_IB_HCA=mlx5_0 says 0 'OK: *; network not tested*' --probes latency
    toposweep run --transport rdma --probes latency -o "$RESULT"
    export FAKE_VERBS=no-dma-buf=all
    says 3 'UNTESTED: *its ports: GPUDirect RDMA is off*' --probes latency
    says 1 'FAULT: n1 no-gpudirect*' --probes latency --baseline "$RESULT"
    FAKE_GPU+=' gpudirect=0' says 0 'OK: *; network not tested*' --probes latency
    fake_fabric 1
    FAKE_VERBS=no-dma-buf=all says 3 'UNTESTED: *its ports: GPUDirect RDMA is off*'
}

@test "health: a broken install could not test, but a GPU that fell off the bus is a fault" {
    fake_node 2
    lacks mpirun
    says 3 'UNTESTED: *could not start*cannot open libmpi*'
    FAKE_GPU=gpus=0 FAKE_NVML=start=fail says 3 'UNTESTED: *no usable GPU*'
    FAKE_NVML='lost@0=1 lost@1=1' says 1 'FAULT: *fallen off the bus*'
    fake_node 0
    says 3 'UNTESTED: * has no GPU'
}

@test "health: a GPU that hangs among others is a fault" {
    fake_node 3 hang=1@cudaIpcOpenMemHandle:2
    says 1 'FAULT: *GPU 1 *' --deadline 40 --probes bandwidth
    nothing_is_left_running
}

@test "health: it ends at its deadline when the driver or the ranks hang" {
    fake_node 2 hang=0@cudaGetDeviceCount:1
    says 3 'UNTESTED: *driver did not answer within the deadline of 2 s' --deadline 2
    fake_node 2 hang=1@cudaSetDevice:1
    says 3 'UNTESTED: *within the deadline of 3 s' --deadline 3
    nothing_is_left_running
}

@test "health: a second test waits for the first, and a signal leaves nothing behind" {
    fake_node 1 hang=0@cudaSetDevice:1
    "$TOPOSWEEP" health --deadline 8m >../first 3>&- &
    BYSTANDER=$!
    timeout 60 bash -c 'until compgen -G "toposweep-*/inventory"; do sleep 0.1; done'
    run -3 toposweep health --deadline 1
    [[ $output == "UNTESTED: "*"another test of this node has not ended" ]]
    kill "$BYSTANDER"
    wait "$BYSTANDER" || [ $? = 3 ]
    BYSTANDER=
    grep -q '^UNTESTED: .*signal' ../first
    [ -z "$(ls -A)" ]
}

# nhc: as LBNL's does, it loads the checks and runs the configuration's lines. die ends it.
nhc() {
    # shellcheck disable=SC2016 # for that shell
    env -u TOPOSWEEP PATH="$BATS_TEST_TMPDIR/usr/local/bin:$PATH" bash -fc '
        die() { echo "ERROR: ${*:2}" && exit "$1"; }
        log() { echo "$*"; }
        source "$0/etc/nhc/scripts/toposweep.nhc"
        eval "${1#*||}"' "$BATS_TEST_TMPDIR" "$(recipe docs/health.md 'With NHC' ini)"
}

@test "health: the manual's NHC check fails on a fault, and on nothing else" {
    fake_node 1
    install_into ../usr/local
    mkdir -p ../etc/nhc/scripts
    eval "$(recipe docs/health.md 'With NHC' | sed 's| /| ../|g')"
    run -0 nhc
    [ -z "$output" ]
    FAKE_GPU+=' corrupt=host>0' install_into ../usr/local
    run -1 nhc
    [[ $output == "ERROR: FAULT: "*corrupt* ]]
    FAKE_GPU=gpus=0 install_into ../usr/local
    run -0 nhc
    [[ $output == *UNTESTED:* ]]
    printf '#!/bin/sh\nexit 1\n' >../usr/local/bin/toposweep
    run -0 nhc
}

@test "health: an XID, a pending remap and a port that flaps are faults, and a program's XID is none" {
    fake_node 2
    FAKE_NVML=xid@1=43 says 0 'OK: *'
    FAKE_NVML=xid@1=74 says 1 'FAULT: * GPU 1 xid: XID 74*'
    FAKE_NVML=remap-pending@0=1 says 1 'FAULT: * GPU 0 needs-reset: *'
    cp -a "$HWLOC_FSROOT" ../server
    export HWLOC_FSROOT=$BATS_TEST_TMPDIR/server
    local counter=$HWLOC_FSROOT/sys/class/infiniband/mlx5_1/ports/1/counters/link_downed flaps=1000
    put "$counter" $flaps
    says 0 'OK: *'
    while sleep 0.05; do echo $((++flaps)) >../next && mv ../next "$counter"; done 3>&- &
    BYSTANDER=$!
    says 1 'FAULT: * mlx5_1 flapping-link: *'
}
