#!/usr/bin/env bats
# Signals that arrive while no step runs.

load failure

kill_first_step() {
    PATH=$PWD/bin:$PATH submit
    await_round 4
    signal_rank KILL 0
}

warn_when_called() {
    lab_until 60 test -e called
    lab run scancel --batch --signal=USR1 "$JOB"
}

blames_nobody() {
    lab_wait 60
    [ "$JOB_STATUS" = 3 ]
    run ! grep -F "(lost)" "$LOG"
}

@test "a cancel while the nodes are being called leaves a matrix, and names none as lost" {
    start_lab
    intercept srun '*n[34]\ *\ true) touch called && exec sleep 60'
    kill_first_step
    lab_until 60 test -e called
    lab run scancel "$JOB"
    lab_until 60 queue_is_empty
    valid matrix "$RESULT/matrix.json"
    grep -q -- "--resume toposweep-$JOB" "$LOG"
    run ! grep -F "(lost)" "$LOG"
}

@test "the warning of the time limit ends the wait for nodes that hang" {
    start_lab
    intercept "$TOPOSWEEP" 'inventory*) touch called && exec sleep 600 ;; *) exit 1'
    TOPOSWEEP_START_SECONDS=600 TOPOSWEEP=$PWD/bin/toposweep submit
    warn_when_called
    blames_nobody
}

@test "nodes whose probes failed just before a signal are not named as lost" {
    start_lab
    intercept srun '*n[34]\ *\ true) exit 1 ;; *inventory*) touch called && exec sleep 60'
    kill_first_step
    warn_when_called
    blames_nobody
    valid matrix "$RESULT/matrix.json"
}

@test "a signal during the salvage does not cost the matrix" {
    start_lab
    intercept srun '*\ true) exit 1'
    intercept "$TOPOSWEEP" '*--salvage) touch called && until [ -e signalled ]; do sleep 0.1; done'
    TOPOSWEEP=$PWD/bin/toposweep kill_first_step
    lab_until 60 test -e called
    lab run pkill -TERM -f -- '--salvage$'
    touch signalled
    blames_nobody
    valid matrix "$RESULT/matrix.json"
}

@test "a signal just before a launch starts no step" {
    start_lab
    # The script's second list of hosts is the step's.
    # shellcheck disable=SC2016 # for the wrapper
    intercept scontrol '*hostlistsorted*) mkdir listed 2>/dev/null || kill -USR1 "$(pgrep -of slurm_script)"'
    PATH=$PWD/bin:$PATH submit
    blames_nobody
    [ ! -e "$RESULT" ]
}
