# The package and a clone each sweep from outside their own folders.
# bats file_tags=busy
load lab

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=127.0.0.0/8
}

teardown() {
    lab_stop
}

# tests_health PROGRAM: it passes this machine's GPUs, or says that there are none.
tests_health() {
    run "$1" health
    [[ $status:$output == 0:OK:* || $status:$output == "3:UNTESTED: "*GPU* ]]
}

# sweeps_by_sbatch SCRIPT: on two nodes, from the folder that the lab starts in.
sweeps_by_sbatch() {
    unset OMPI_MCA_btl_tcp_if_include OMPI_MCA_oob_tcp_if_include
    lab_submit "$1" --device host
    lab_wait
    [ "$JOB_STATUS" = 0 ]
    jq -e '[.metrics.bandwidth.values[][] | numbers] | length == 6' "$RESULT/matrix.json"
}

@test "install: the package has every part, and sweeps alone and by sbatch" {
    cpack --config "$BUILD/CPackConfig.cmake" -B "$PWD/packed"
    local prefix="$PWD/a prefix"
    mkdir "$prefix"
    tar -xf packed/toposweep-*.tar.gz -C "$prefix" --strip-components 1
    diff -r "$ROOT/schemas" "$prefix/share/toposweep/schemas"
    ls "$prefix"/share/{man/man1/toposweep.1,bash-completion/completions/toposweep,doc/toposweep/LICENSE}
    [[ -x $prefix/share/toposweep/jobs/epilog.sh && -f $prefix/share/toposweep/jobs/toposweep.nhc ]]
    [[ -x $prefix/share/toposweep/jobs/nightly.sh && -f $prefix/share/toposweep/jobs/toposweep.rules.yml ]]
    [ "$(ls "$prefix/bin")" = toposweep ]

    unset TOPOSWEEP
    mkdir busy && printf '#!/bin/sh\necho 1\n' >busy/squeue && chmod +x busy/squeue
    run -0 env PATH="$PWD/busy:/usr/bin:/bin" "$prefix/share/toposweep/jobs/nightly.sh" watch
    [[ $output == *"the last sweep has not ended"* ]]
    PATH=$prefix/bin:$PATH
    command toposweep run --device host -o alone
    valid matrix alone/matrix.json
    tests_health "$prefix/bin/toposweep"
    lab_start 2 1
    sweeps_by_sbatch "$prefix/share/toposweep/jobs/sweep.sbatch"
}

@test "install: quickstart builds a clone and prints a matrix, and the clone sweeps by sbatch" {
    git clone -q "file://$ROOT" clone 2>/dev/null || skip "this is no git checkout"
    local clone=$PWD/clone
    CCACHE_BASEDIR=$clone TOPOSWEEP_INSTALL=no run -0 --separate-stderr \
        "$clone/scripts/quickstart" "-DTOPOSWEEP_WERROR=${TOPOSWEEP_WERROR:-OFF}"
    [[ $output == *bandwidth*latency* ]]
    valid matrix toposweep-*/matrix.json
    tests_health "$clone/build/toposweep"

    lab_start 2 1
    TOPOSWEEP=$clone/build/toposweep sweeps_by_sbatch "$clone/jobs/sweep.sbatch"
    unset TOPOSWEEP
    cd "$clone"
    sweeps_by_sbatch jobs/sweep.sbatch
}

@test "install: where it may not install, quickstart names what is missing" {
    mkdir bin
    for tool in dirname readlink xargs echo; do ln -s "$(type -P "$tool")" bin/; done
    PATH=$PWD/bin TOPOSWEEP_INSTALL=no run -1 "$ROOT/scripts/quickstart"
    [[ $output == *"apt-get install "*cmake*libopenmpi-dev* ]]
}
