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
