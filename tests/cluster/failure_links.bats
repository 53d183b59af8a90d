#!/usr/bin/env bats
# Links that are cut in mid-sweep.

load failure

@test "a cut data link costs that node's cells, and a resume fills them once it is mended" {
    start_lab
    submit
    await_round 4
    lab cut n3 data
    ends_with 3 n3
    lab mend n3
    resume
    ends_with 0 ""
}

@test "when the coordinator's own data link is cut, another node takes over" {
    start_lab
    submit
    await_round 4
    lab cut n1 data
    ends_with 3 n1
    relaunched "coordinated by n1"
}

@test "a node that is cut off whole costs its own cells" {
    LAB_SLURMD_TIMEOUT=10 start_lab
    submit
    await_round 4
    lab cut n3 all
    ends_with 3 n3
}

@test "a route on which MPI aborts costs only the cells between its two nodes" {
    start_lab
    lab on n2 ip route add blackhole 10.78.0.3/32
    lab on n3 ip route add blackhole 10.78.0.2/32
    submit
    lab_wait 120
    [ "$JOB_STATUS" = 3 ]
    [ -z "$(lost)" ]
    [ "$(holes_apart_from n2)$(holes_apart_from n3)" = "[][]" ]
    jq -e .complete "$RESULT/matrix.json"
}
