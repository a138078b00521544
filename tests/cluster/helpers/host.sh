# Usage: host.sh ADDRESS FOLDERS COMMAND...
# Runs a command as if on another machine: in a network namespace with ADDRESS, and with FOLDERS empty.
# It reaches the servers on this namespace's loopback, which is all that Prism listens on, and no other such host.
set -euo pipefail
export PATH=$PATH:/usr/sbin
address=$1 folders=$2 gateway=${1%.*}.1 link=to-$1

if [ -z "${INSIDE:-}" ]; then
    INSIDE=1 exec unshare --net --mount bash "$0" "$@"
fi
shift 2

outside() { nsenter --net=/proc/$PPID/ns/net "$@"; }
ip link add name uplink type veth peer name "$link" netns $PPID
outside ip address add "$gateway/24" dev "$link"
outside ip link set "$link" up
outside sh -c "echo 1 > /proc/sys/net/ipv4/conf/$link/route_localnet"
ip address add "$address/24" dev uplink
ip link set uplink up
echo 1 > /proc/sys/net/ipv4/conf/uplink/route_localnet
ip route add 127.0.0.1 via "$gateway"

for folder in $folders; do
    mount -t tmpfs none "$folder"
done
export TMPDIR=${folders%% *}
cd "$TMPDIR"
exec "$@"
