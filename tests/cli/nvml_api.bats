#!/usr/bin/env bats

load common

@test "our NVML declarations agree with NVIDIA's header" {
    local include=${NVML_INCLUDE:-${CUDA_HOME:-/usr/local/cuda}/include}
    grep -qs 'define nvmlGpuFabricInfo_v3' "$include/nvml.h" ||
        skip "no nvml.h of CUDA 13 in \$NVML_INCLUDE or the toolkit"
    cc -std=c11 -fsyntax-only -Wno-deprecated-declarations -I"$include" -I"$ROOT/src" \
        -x c "$BATS_TEST_DIRNAME/nvml_api.h"
}
