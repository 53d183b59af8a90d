#!/usr/bin/env bats
# Cases in which a healthy part could be blamed.

load failure

node_is_idle() {
    [ "$(lab run sinfo -h -n "$1" -o %T)" = idle ]
}

@test "when the cluster splits in halves, both are measured and neither is named as lost" {
    start_lab
    submit
    await_round 4
    lab run ip link set up0 down
    lab_wait 120
    [ "$JOB_STATUS" = 3 ]
    [ -z "$(lost)" ]
    [ "$(holes_apart_from 'n[12]')$(holes_apart_from 'n[34]')" = "[][]" ]
    jq -e 'any(.notices[]; .text | test("the cluster is split"))' "$RESULT/matrix.json"
}

@test "when the first two nodes are cut off, the others are measured" {
    need_root
    lab_start 1 1 1 1 1
    lab cut n1 data
    lab cut n2 data
    submit
    lab_wait 120
    [ "$JOB_STATUS" = 3 ]
    [ "$(lost | xargs -n 1 | sort | xargs)" = "n1 n2" ]
    [ "$(holes_apart_from 'n[12]')" = "[]" ]
    jq -e '[.endpoints[].node] | contains(["n3", "n4", "n5"])' "$RESULT/matrix.json"
}

@test "a cluster in three parts is measured in each, and nobody is named as lost" {
    need_root
    lab_start 1 1 1 1 1 1
    lab cut n1 data
    lab run ip link set up0 down
    submit --timeout 2
    lab_wait 120
    [ "$JOB_STATUS" = 3 ]
    [ -z "$(lost)" ]
    [ "$(jq '[.metrics.bandwidth | .values[]?[], .cells[]?[2] | numbers] | length' "$RESULT/matrix.json")" = 8 ]
    run ! grep -F "(lost)" "$LOG"
}

@test "a resume takes in the nodes that a split kept from the sweep" {
    need_root
    lab_start 1 1 1
    for node in n1 n2 n3; do lab cut "$node" data; done
    submit --timeout 2
    lab_until 60 grep -qs '"record":"finish"' "$RESULT/cells.jsonl"
    lab run scancel --batch --signal=USR1 "$JOB" || :
    lab_until 60 queue_is_empty
    run ! grep -F "(lost)" "$LOG"
    for node in n1 n2 n3; do lab mend "$node"; done
    resume
    ends_with 0 ""
}

@test "one test of the network that fails by chance costs no node" {
    start_lab
    mkdir bin
    # shellcheck disable=SC2016 # for the wrapper
    printf '#!/bin/sh\ncase $* in *-N\\ 2*4]*inventory*) mkdir failed && exit 1 ;; esac\nexec %s "$@"\n' \
        "$(command -v srun)" >bin/srun
    chmod +x bin/srun
    PATH=$PWD/bin:$PATH submit
    await_round 4
    signal_rank STOP 5
    ends_with 0 ""
    [ -d failed ]
}

@test "when no node starts its ranks, the log says so and names none as lost" {
    start_lab
    printf '#!/bin/sh\nexit 1\n' >wrapper
    chmod +x wrapper
    TOPOSWEEP=$PWD/wrapper submit
    lab_wait 120
    [ "$JOB_STATUS" = 3 ]
    grep -q "the sweep could not start: .*no answer from n\[1-4\]" "$LOG"
    grep -qF "n[1-4] (no result)" "$LOG"
    run ! grep -F "(lost)" "$LOG"
}

@test "a job that is suspended past its timeout loses nothing" {
    start_lab
    submit
    await_round 4
    lab run scontrol suspend "$JOB"
    sleep 8
    lab run scontrol resume "$JOB"
    ends_with 0 ""
}

@test "a resume keeps to the sweep's nodes, and one that is not in the job is no loss" {
    start_lab
    lab_submit -w 'n[1-3]' "$ROOT/jobs/sweep.sbatch" --device host --no-retest
    await_round 3
    lab run scancel --batch --signal=USR1 "$JOB"
    lab_until 60 queue_is_empty
    lab run scontrol update NodeName=n3 State=drain Reason=test
    resume
    lab_wait 120
    [ "$JOB_STATUS" = 3 ]
    [ -z "$(lost)" ]
    [ "$(holes_apart_from n3)" = "[]" ]
    jq -e '.complete == false and (.notices[].text | endswith("not in the last job: n3"))' "$RESULT/matrix.json"
    lab run scontrol update NodeName=n3 State=resume
    lab_until 30 node_is_idle n3
    resume
    ends_with 0 ""
    jq -e '.notices | length == 0' "$RESULT/matrix.json"
}

@test "an old result under the same job number is refused" {
    start_lab
    mkdir toposweep-1
    echo '{"record":"header","run":{"job":"1"}}' >toposweep-1/cells.jsonl
    submit
    lab_wait 60
    [ "$JOB_STATUS" = 2 ]
    grep -q "toposweep-1 is not empty" "$LOG"
}
