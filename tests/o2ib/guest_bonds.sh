# shellcheck shell=bash disable=SC2154 # guest.sh sets `railyard` and `build`.
# The parts of guest.sh that test bond-ib, on Soft-RoCE and the kernel's bonding driver.

await() {
    local deadline=$((SECONDS + 40))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "gave up waiting for: $*"; return 1; }
        sleep 0.1
    done
}

# start_stream NET A_OPTION B_OPTION: an endless stream from host a to host b. It yields to the lab's commands.
start_stream() {
    rm -f /tmp/{feed,sent,received} && mkfifo /tmp/feed && : >/tmp/b.log
    nice timeout 300 "$railyard" recv "$3" >/tmp/received 2>/tmp/b.log &
    receiver=$!
    await grep -q 'listening on' /tmp/b.log || return 1
    cat /dev/urandom >/tmp/feed &
    feeder=$!
    tee /tmp/sent </tmp/feed | nice timeout 300 "$railyard" send "198.18.100.2@$1" "$2" 2>/tmp/a.log &
    sender=$!
    await_progress
}

has_received() { (($(stat -c %s /tmp/received) >= $1)); }
await_progress() { await has_received $(($(stat -c %s /tmp/received) + (512 << 10))); }

# finish_stream STATUS: every byte came once, and neither host ever had another NID.
finish_stream() {
    local status=$1
    kill "$feeder"
    ((status == 0)) || kill "$sender" "$receiver"
    wait "$sender" && wait "$receiver" && cmp /tmp/sent /tmp/received || status=1
    grep -ohE '[0-9.]+@[a-z0-9]+' /tmp/[ab].log | grep -v '^198\.18\.100\.[12]@' && status=1
    grep -q 'received .* from 198.18.100.1@' /tmp/b.log && grep -q 'listening on 198.18.100.2@' /tmp/b.log || status=1
    tail -n 100 /tmp/[ab].log
    return "$status"
}

carried() { echo $(($(<"/sys/class/net/$1/statistics/tx_bytes") + $(<"/sys/class/net/$1/statistics/rx_bytes"))); }
has_said_active() { [[ $(grep ' is active: ' "/tmp/${1:0:1}.log" | tail -n 1) == *": $1 is active: "* ]]; }

# uses SLAVE: its node says so, the stream goes on, and the host's other slave carries no payload.
uses() {
    local passive=${1:0:1}$((1 - ${1:1})) before
    await has_said_active "$1" && before=$(carried "$passive") && await_progress || return 1
    echo "with $1 active, $passive carried $(($(carried "$passive") - before)) bytes"
    (($(carried "$passive") - before < 65536))
}

loses_its_primary() {
    rxelab carrier "$1" 0 down && uses "${1}1" && rxelab carrier "$1" 0 up && uses "${1}0"
}

own_bond() {
    local host addresses
    rxelab lan && addresses=$(ip -4 -oneline address) || return 1
    for host in a:1 b:2; do
        cat >"/tmp/${host%:*}.toml" <<-END
	[[net]]
	name = "o2ib"
	interfaces = ["ibbond"]
	[[bond]]
	name = "ibbond"
	slaves = ["${host%:*}0", "${host%:*}1"]
	primary = "${host%:*}0"
	address = "198.18.100.${host#*:}/24"
	END
    done
    start_stream o2ib --config=/tmp/a.toml --config=/tmp/b.toml && loses_its_primary a &&
        rxelab blackhole 0 on && await has_said_active b1 && uses a1 &&
        rxelab blackhole 0 off && await has_said_active b0 && uses a0 &&
        rxelab carrier b 1 down && rxelab carrier b 0 down && sleep 3 &&
        rxelab carrier b 1 up && uses b1 && rxelab carrier b 0 up && uses b0
    finish_stream $? && [[ $(ip -4 -oneline address) == "$addresses" ]]
}

refuses_its_mode() {
    ip link add spread type bond mode balance-rr &&
        refuses "mode balance-rr (0), which cannot carry RDMA" "$railyard" run --networks 'o2ib(spread)'
}

kernel_bond() {
    # Only with fail_over_mac does rdma_cm tell of a failover, so host a has just netlink's word for it.
    rxelab bond a primary a0 && rxelab bond b primary b0 fail_over_mac active && refuses_its_mode &&
        "$build/tests/o2ib_guest_test" --gtest_filter='KernelBond.*' &&
        "$railyard" plugin check "$build/lib/railyard/railyard-bond-ib.so" --net o2ib --timeout 120 \
            --interface abond --interface bbond --step put --step get --step deferred || return 1
    start_stream o2ib --networks='o2ib(abond)' --networks='o2ib(bbond)' &&
        loses_its_primary a && rxelab carrier b 0 down && uses b1
    finish_stream $? && grep -q 'the address has moved' /tmp/a.log || return 1
    start_stream tcp --networks='tcp(abond)' --networks='tcp(bbond)' && rxelab carrier a 0 down && uses a1
    finish_stream $?
}
