#!/bin/bash
# Slurm's Epilog, Prolog or HealthCheckProgram: tests this node, and drains it on a fault, with the
# verdict as the reason. A node that could not be tested stays up. Both go to syslog.

# For `toposweep health`, such as (--spec /etc/toposweep/spec.json).
options=()

# Slurm sets no PATH. This finds the program of the same prefix or checkout; add scontrol's folder
# if it is elsewhere.
here=$(/usr/bin/dirname "$(/bin/readlink -f "$0")")
export PATH=$here/../build:$here/../../../bin:/usr/local/bin:/usr/bin:/bin
node=${SLURMD_NODENAME:-$(hostname -s)}

line=$(toposweep health "${options[@]}" 2>&1)
status=$?
((status == 0)) || logger -t toposweep -- "$line"
[[ $status == 1 && $line == FAULT:* ]] || exit 0

# An earlier reason stays. If scontrol fails, so does this script, and Slurm then drains the node
# for a prolog or an epilog.
[[ $(sinfo -h -n "$node" -o %T) == drain* ]] ||
    scontrol update NodeName="$node" State=DRAIN Reason="$line" || exit 1
# This keeps a job from starting here.
[[ ${SLURM_SCRIPT_CONTEXT:-} != prolog_slurmd ]]
