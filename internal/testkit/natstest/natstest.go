// Package natstest runs a plain nats-server with JetStream inside a test.
package natstest

import (
	"errors"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Start returns a connection to a new server that has no port and stores in dir.
// Calling stop closes both.
func Start(dir string) (conn *nats.Conn, stop func(), err error) {
	ns, err := server.NewServer(&server.Options{JetStream: true, StoreDir: dir, DontListen: true, NoSigs: true})
	if err != nil {
		return nil, nil, err
	}
	ns.Start()
	stop = func() {
		conn.Close()
		ns.Shutdown()
		ns.WaitForShutdown()
	}
	if !ns.ReadyForConnections(time.Minute) {
		err = errors.New("nats-server did not start")
	} else {
		conn, err = nats.Connect("", nats.InProcessServer(ns))
	}
	if err != nil {
		stop()
		return nil, nil, err
	}
	return conn, stop, nil
}
