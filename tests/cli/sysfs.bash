# Writes the /sys, /proc and /dev of a small server, for HWLOC_FSROOT. It has two packages of one
# CPU each, a NUMA node without CPUs, a management VGA chip and Ethernet port, and the GPUs of
# the fake runtime, each on a PCIe switch with an InfiniBand adapter.

# put FILE TEXT
put() {
    [ -d "${1%/*}" ] || mkdir -p "${1%/*}"
    printf '%s\n' "$2" >"$1"
}

# pci_device PARENT ADDRESS CLASS VENDOR DEVICE CPU [FIRST_BUS LAST_BUS]: sets `device` to its folder.
pci_device() {
    local header zeros='\0\0\0\0\0\0\0'
    device=$1/$2
    put "$device/class" "0x${3}00"
    put "$device/vendor" "0x$4"
    put "$device/device" "0x$5"
    put "$device/local_cpus" $((1 << $6))
    put "$device/current_link_speed" "16.0 GT/s PCIe"
    put "$device/max_link_speed" "16.0 GT/s PCIe"
    put "$device/current_link_width" 16
    put "$device/max_link_width" 16
    printf -v header '%s\\x%02x%s\\0\\0\\x%s\\x%02x\\x%02x' "$zeros$zeros" $(($# > 6)) "$zeros" \
        "${2:5:2}" "${7:-0}" "${8:-0}"
    printf '%b' "$header" >"$device/config"
    ln -s "../../../${device#"$sys"/}" "$sys/bus/pci/devices/$2"
}

# class_device CLASS NAME: an OS device of `device`.
class_device() {
    mkdir -p "$device/$1/$2" "$sys/class/$1"
    ln -s "../../${device#"$sys"/}/$1/$2" "$sys/class/$1/$2"
    ln -s "../../../${device##*/}" "$device/$1/$2/device"
}

write_processors() {
    local cpu node folder
    put "$sys/devices/system/cpu/online" 0-1
    for cpu in 0 1; do
        folder=$sys/devices/system/cpu/cpu$cpu/topology
        put "$folder/core_id" 0
        put "$folder/physical_package_id" $cpu
        put "$folder/core_cpus" $((1 << cpu))
        put "$folder/package_cpus" $((1 << cpu))
    done
    put "$sys/devices/system/node/online" 0-2
    for node in 0 1 2; do
        put "$sys/devices/system/node/node$node/cpumap" $(((1 << node) & 3))
        put "$sys/devices/system/node/node$node/meminfo" "Node $node MemTotal: 4194304 kB"
    done
}

# write_switch GPU CPU
write_switch() {
    local gpu=$1 cpu=$2 bus=$((0x1a + 8 * $1)) switch at=() offset
    for offset in 4 3 2 1 0; do printf -v "at[$offset]" '0000:%02x' $((bus - offset)); done
    pci_device "$sys/devices/pci${at[4]}" "${at[4]}:00.0" 0604 8086 347a "$cpu" $((bus - 3)) $bus
    pci_device "$device" "${at[3]}:00.0" 0604 1000 c010 "$cpu" $((bus - 2)) $bus
    switch=$device

    pci_device "$switch" "${at[2]}:00.0" 0604 1000 c010 "$cpu" $((bus - 1)) $((bus - 1))
    pci_device "$device" "${at[1]}:00.0" 0207 15b3 101b "$cpu"
    class_device infiniband "mlx5_$gpu"
    class_device net "ib$gpu"
    put "$device/infiniband/mlx5_$gpu/ports/1/state" "4: ACTIVE"
    put "$device/infiniband/mlx5_$gpu/ports/1/rate" "200 Gb/sec (4X HDR)"
    put "$device/infiniband/mlx5_$gpu/ports/1/link_layer" InfiniBand

    pci_device "$switch" "${at[2]}:01.0" 0604 1000 c010 "$cpu" $bus $bus
    pci_device "$device" "${at[0]}:00.0" 0302 10de 20b0 "$cpu"
    ln -s ../../bus/pci/drivers/nvidia "$device/driver"
    put "$sys/../proc/driver/nvidia/gpus/${at[0]}:00.0/information" $'Device Minor: \t '"$gpu"
    put "$sys/../dev/nvidia$gpu" ""
}

# write_server ROOT [GPUS]: four by default.
write_server() {
    local sys=$1/sys gpus=${2:-4} device gpu
    mkdir -p "$sys/bus/pci/devices" "$sys/module"
    put "$1/dev/nvidiactl" ""
    write_processors
    pci_device "$sys/devices/pci0000:00" 0000:00:02.0 0300 1a03 2000 0
    pci_device "$sys/devices/pci0000:00" 0000:00:03.0 0200 8086 1521 0
    class_device net eno1
    put "$device/net/eno1/operstate" up
    put "$device/net/eno1/speed" 1000
    for ((gpu = 0; gpu < gpus; gpu++)); do write_switch "$gpu" $((2 * gpu / gpus)); done
}
