#!/usr/bin/env bash
# Runs three NATS servers and three Turnkeeper instances on this machine until
# Ctrl-C. Needs nats-server and turnkeeper on PATH.
#
#   examples/cluster/run.sh FOLDER
#
# Node N has the ports BASE+N (NATS), BASE+10+N (routes) and BASE+20+N (HTTP).
set -euo pipefail
folder=${1:?name a folder for the data and logs}
base=${BASE:-14220}
config=$(dirname "$0")/nats.conf

if ! hash nats-server turnkeeper; then
  echo "In the repository, run: go install ./cmd/turnkeeper github.com/nats-io/nats-server/v2" >&2
  exit 2
fi

umask 077
mkdir -p "$folder"
if [[ ! -f $folder/passwords ]]; then
  for user in ROUTE SERVICE RUNTIME OPERATOR; do
    # NATS would read a password that begins with a digit as a number.
    echo "export ${user}_PASSWORD=p$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
  done >"$folder/passwords"
fi
# shellcheck source=/dev/null
source "$folder/passwords"

servers=() instances=() urls=
stop() {
  kill "$@" 2>/dev/null || true
  wait "$@" 2>/dev/null || true
}
# The instances go first, so that they can finish their commits.
trap '((${#instances[@]})) && stop "${instances[@]}"; ((${#servers[@]})) && stop "${servers[@]}"' EXIT

for n in 1 2 3; do
  export "ROUTE_$n=nats://route:$ROUTE_PASSWORD@127.0.0.1:$((base + 10 + n))"
  urls+=${urls:+,}nats://127.0.0.1:$((base + n))
done
for n in 1 2 3; do
  NODE=n$n STORE="'$folder/nats$n'" CLIENT_ADDRESS=127.0.0.1:$((base + n)) ROUTE_ADDRESS=127.0.0.1:$((base + 10 + n)) \
    nats-server -c "$config" 2>"$folder/nats$n.log" &
  servers+=($!)
done
for n in 1 2 3; do
  NATS_USER=service NATS_PASSWORD=$SERVICE_PASSWORD turnkeeper serve --nats "$urls" --replicas 3 --partitions 6 \
    --data "$folder/instance$n" --http 127.0.0.1:$((base + 20 + n)) &
  instances+=($!)
done

echo "When the instances are ready, open http://127.0.0.1:$((base + 21)), or in another shell:"
echo "  source $folder/passwords"
echo "  NATS_PASSWORD=\$OPERATOR_PASSWORD turnkeeper turns --user operator --nats $urls"
wait "${instances[@]}"
