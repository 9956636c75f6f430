package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const nodeConfig = `server_name: n%d
listen: %q
http: %q
jetstream { store_dir: %q, sync_interval: always }
cluster { name: bench, listen: %q, routes: [%s] }
`

func (b *bench) buildNATS(ctx context.Context) error {
	return run(ctx, b.repo, "go", "build", "-o", b.program("nats-server"), "github.com/nats-io/nats-server/v2")
}

// replicasRow runs one instance on three NATS servers, all on this machine.
func (b *bench) replicasRow(ctx context.Context) ([]line, error) {
	single, err := b.run(ctx, natsByEvent)
	if err != nil {
		return nil, err
	}
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	addresses, err := freeAddresses(9)
	if err != nil {
		return nil, err
	}
	clients, monitors, routes := addresses[:3], addresses[3:6], addresses[6:]

	var node *process
	for i := range clients {
		store := filepath.Join(dir, fmt.Sprint("n", i))
		peers := `"nats://` + strings.Join(routes, `", "nats://`) + `"`
		if err := os.WriteFile(store+".conf", fmt.Appendf(nil, nodeConfig, i, clients[i], monitors[i], store, routes[i], peers), 0o600); err != nil {
			return nil, err
		}
		if node, err = start(ctx, b.program("nats-server"), "-c", store+".conf"); err != nil {
			return nil, err
		}
		defer node.stop()
	}
	for _, monitor := range monitors {
		if err := node.await(ctx, func() error { return get("http://" + monitor + "/healthz") }); err != nil {
			return nil, err
		}
	}

	t, err := b.serve(ctx, filepath.Join(dir, "data"), strings.Join(clients, ","), "--replicas", "3")
	if err != nil {
		return nil, err
	}
	defer t.stop()
	replicated, err := b.saturateAndConfirm(ctx, t, t.overNATS, eventByEvent)
	return []line{compareRates("three replicas, a request per event, NATS", replicated.rate, "embedded", single.rate)}, err
}
