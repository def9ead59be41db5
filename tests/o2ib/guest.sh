#!/bin/bash
# guest.sh BUILD [PART...]: the tests of o2ib that need verbs. Run it in "lab/vmlab --rails 2".
#
# The parts are errors, conformance, stream, programs, own_bond and kernel_bond; by default, all. The last two
# change the lab for good.
set -uo pipefail
PATH=$PATH:/usr/sbin:/sbin
build=$(realpath "$1")
railyard=$build/bin/railyard
shift

# refuses WORDS COMMAND...: it must fail, and say those words.
refuses() {
    local said
    said=$(timeout 30 "${@:2}" 2>&1) && return 1
    grep -qF -- "$1" <<<"$said" || { echo "expected '$1' in: $said"; return 1; }
}

# Root, but with no more rights than a user.
unprivileged=(setpriv --bounding-set -all --inh-caps -all)

errors() {
    local node=("$railyard" run --networks 'o2ib(a0)')
    ip link add plain0 up type veth peer name plain1 && ip link set plain1 up &&
        ip address add 198.18.50.1/24 dev plain0 &&
        refuses "'plain0' has no RDMA device" "$railyard" run --networks 'o2ib(plain0)' &&
        refuses 'ulimit -l unlimited' prlimit --memlock=65536 "${unprivileged[@]}" "${node[@]}" --pid 7001 &&
        refuses 'CAP_NET_BIND_SERVICE' "${unprivileged[@]}" "${node[@]}" || return 1
    local device status=0
    for device in rdma_cm uverbs0; do
        chmod 0 /dev/infiniband/$device
        refuses 'read and write access to /dev/infiniband' "${unprivileged[@]}" "${node[@]}" --pid 7001 || status=1
        chmod 666 /dev/infiniband/$device
    done
    return $status
}

conformance() {
    "$railyard" plugin check "$build/lib/railyard/railyard-o2ib.so" --interface a0 --interface b0 --timeout 120
}

sent_on() { cat "/sys/class/net/$1/statistics/tx_bytes"; }

stream() {
    local size=$((12 << 20)) rail
    local -A before=([a0]=$(sent_on a0) [a1]=$(sent_on a1))
    head -c $size /dev/urandom >/tmp/sent
    timeout 120 "$railyard" recv -o /tmp/received --networks 'o2ib(b0,b1)' &
    local receiver=$!
    until rdma resource show cm_id | grep -q '198.18.1.2:987'; do kill -0 $receiver || return 1; done
    timeout 120 "$railyard" send 198.18.0.2@o2ib /tmp/sent --networks 'o2ib(a0,a1)' &&
        wait $receiver && cmp /tmp/sent /tmp/received || return 1
    for rail in a0 a1; do
        echo "$rail carried $(($(sent_on $rail) - before[$rail])) bytes"
        (($(sent_on $rail) - before[$rail] > size / 20)) || return 1
    done
}

programs() { "$build/tests/o2ib_guest_test" --gtest_filter='-KernelBond.*'; }

# shellcheck source=tests/o2ib/guest_bonds.sh
source "$(dirname "$0")/guest_bonds.sh"

(($# > 0)) || set -- errors conformance stream programs own_bond kernel_bond
failed=()
for part; do
    echo "=== $part (at $SECONDS s)"
    "$part" || failed+=("$part")
done
echo "=== done in $SECONDS s; failed: ${failed[*]:-none}"
((${#failed[@]} == 0)) || { dmesg | tail -n 30; exit 1; }
