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

@test "a stopped rank costs its own cells, and one timeout" {
    start_lab
    submit
    await_round 4
    signal_rank STOP 5
    ends_with 3 n3:1
    [ "$(jq '[.metrics.bandwidth.failures[] | select(.[2] == "timeout")] | length' "$RESULT/matrix.json")" -le 2 ]
    run -1 toposweep check "$RESULT" --json
    [ "$(jq -c '[.findings[] | select(.severity == "fault") | .nodes]' <<<"$output")" = '[["n3"]]' ]
}

@test "a stopped coordinator is noticed by the batch script" {
    start_lab
    submit
    await_round 4
    signal_rank STOP 0
    ends_with 0 ""
    relaunched "made no progress"
}

@test "a rank that hangs before MPI_Init holds the start only until its deadline" {
    start_lab
    # shellcheck disable=SC2016 # for the wrapper
    printf '#!/bin/sh\n[ "$PMIX_RANK" = 5 ] && mkdir hung 2>/dev/null && exec sleep 600\nexec "%s" "$@"\n' \
        "$TOPOSWEEP" >wrapper
    chmod +x wrapper
    TOPOSWEEP=$PWD/wrapper submit --timeout 2
    ends_with 0 ""
    [ "$(grep -c "did not all start" "$LOG")" = 1 ]
}
