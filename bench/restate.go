package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// restateConfig is one partition, which is Restate's fastest setting on a small
// machine, with everything else at its default and nothing remote.
const restateConfig = `base-dir = %q
bind-ip = "127.0.0.1"
bind-port = %s
advertised-host = "127.0.0.1"
listen-mode = "tcp"
disable-telemetry = true
default-num-partitions = 1
[admin]
bind-address = %q
disable-web-ui = true
[ingress]
bind-address = %q
`

// restate is a running Restate server, with the handler deployed.
type restate struct {
	*process
	ingress string
}

// withRestate runs use against a new Restate server, and then deletes it. The
// handler runs in this process, so its memory is not counted against Restate.
func (b *bench) withRestate(ctx context.Context, use func(*restate) error) error {
	dir, err := b.folder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	handlerURL, stopHandler, err := serveHandler()
	if err != nil {
		return err
	}
	defer stopHandler()

	addresses, err := freeAddresses(3)
	if err != nil {
		return err
	}
	admin, r := addresses[0], &restate{ingress: addresses[1]}
	_, nodePort, _ := net.SplitHostPort(addresses[2])
	config := filepath.Join(dir, "restate.toml")
	if err := os.WriteFile(config, fmt.Appendf(nil, restateConfig, dir, nodePort, admin, r.ingress), 0o600); err != nil {
		return err
	}
	if r.process, err = start(ctx, b.restate, "--no-logo", "-c", config); err != nil {
		return err
	}
	defer r.stop()

	err = r.await(ctx, func() error {
		body := strings.NewReader(fmt.Sprintf(`{"uri":%q}`, handlerURL))
		return succeeded(http.Post("http://"+admin+"/deployments", "application/json", body))
	})
	if err != nil {
		return err
	}
	if err := r.await(ctx, func() error { return playOne(r.overHTTP) }); err != nil {
		return err
	}
	return use(r)
}

func (r *restate) overHTTP() (sender, error) { return dialHTTP(r.ingress, restatePath) }

func restatePath(dst []byte, t *turn) []byte {
	return append(append(append(dst, "/Turn/"...), t.id...), "/submit"...)
}
