#!/usr/bin/env bats
# Ranks that die, stop or never start.

load failure

@test "a killed rank costs nothing but a relaunch, which the result names" {
    start_lab
    submit
    await_round 4
    signal_rank SEGV 5
    ends_with 0 ""
    relaunched "n3: task 5"
}

@test "a killed coordinator costs nothing but a relaunch" {
    start_lab
    submit
    await_round 4
    signal_rank KILL 0
    ends_with 0 ""
    relaunched "launch 1 died"
}

@test "a stopped rank costs one timeout and a relaunch, which the result names" {
    start_lab
    submit
    await_round 4
    signal_rank STOP 5
    ends_with 0 ""
    relaunched "lost touch with ranks on n3"
    [ "$(grep -c '"metric":"latency".*"status":"timeout"' "$RESULT/cells.jsonl")" -le 2 ]
}

@test "a stopped coordinator is noticed by the batch script" {
    start_lab
    submit
    await_round 4
    signal_rank STOP 0
    ends_with 0 ""
    relaunched "made no progress"
}

@test "a node whose rank always hangs before MPI_Init is left out, and no other" {
    start_lab
    # shellcheck disable=SC2016 # for the wrapper
    printf '#!/bin/sh\n[ "$SLURMD_NODENAME:$SLURM_LOCALID" = n3:1 ] && exec sleep 600\nexec "%s" "$@"\n' \
        "$TOPOSWEEP" >wrapper
    chmod +x wrapper
    TOPOSWEEP_START_SECONDS=6 TOPOSWEEP=$PWD/wrapper submit
    ends_with 3 n3
}
