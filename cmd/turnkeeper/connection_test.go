package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

// The permissions are those of docs/operating.md.
func TestEachNATSUserCanDoItsJobWithCredentialsAndACertificate(t *testing.T) {
	t.Parallel()
	n := startSecureNATS(t)
	live := []string{"turnkeeper.events.>", "turnkeeper.decisions.>", "_INBOX.>"}
	runtime := n.user([]string{"turnkeeper.submit.*", "turnkeeper.query.*"}, live)
	service := n.user([]string{"turnkeeper.>", "$JS.>", "$KV.turnkeeper_state.>", "_INBOX.>"}, []string{"turnkeeper.>", "$SRV.>"})
	proctest.Serve(t, append([]string{"--nats", n.url}, service...)...)

	o := operator{t, n.url}
	as := func(user []string, args ...string) []string { return slices.Concat(args, user) }
	o.says(o.run(as(runtime, "publish", recorded("scenarios", "plain-answer")[0])...), "close:delivered")
	o.says(o.run(as(service, "verify")...), "The log is sound.")

	o.fails(exitFailed, "", as(runtime, "verify"), "Permissions Violation", "a NATS user who may run verify")
	o.fails(exitFailed, "", as(runtime, "import", recorded("scenarios", "stall-alert")[0]), "turnkeeper.import.chat-1", "may run import")
	o.fails(exitFailed, "", as(n.certificate, "turns"), "refused the credentials")
}

// secureNATS is a server that asks for a client certificate and a credentials file.
type secureNATS struct {
	t           *testing.T
	url         string
	account     nkeys.KeyPair
	certificate []string // the flags that present it
}

func startSecureNATS(t *testing.T) secureNATS {
	issuer, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	resolver := &server.MemAccResolver{}
	for _, key := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must(key.PublicKey()))
		if key == account {
			claims.Limits.DiskStorage = jwt.NoLimit
		}
		if err := resolver.Store(claims.Subject, must(claims.Encode(issuer))); err != nil {
			t.Fatal(err)
		}
	}
	cert, key := selfSigned(t)
	pair, pool := must(tls.LoadX509KeyPair(cert, key)), x509.NewCertPool()
	pool.AddCert(pair.Leaf)
	ns := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		AuthTimeout: proctest.Patience.Seconds(), TLSTimeout: proctest.Patience.Seconds(),
		TrustedOperators: []*jwt.OperatorClaims{jwt.NewOperatorClaims(must(issuer.PublicKey()))},
		SystemAccount:    must(system.PublicKey()), AccountResolver: resolver,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert},
	}))
	ns.Start()
	t.Cleanup(func() { ns.Shutdown(); ns.WaitForShutdown() })
	if !ns.ReadyForConnections(proctest.Patience) {
		t.Fatal("NATS did not start")
	}
	return secureNATS{t, ns.ClientURL(), account, []string{"--tlsca", cert, "--tlscert", cert, "--tlskey", key}}
}

// user returns the flags that sign in as a new user with these permissions.
func (n secureNATS) user(publish, subscribe []string) []string {
	key := must(nkeys.CreateUser())
	claims := jwt.NewUserClaims(must(key.PublicKey()))
	claims.Pub.Allow, claims.Sub.Allow = publish, subscribe
	creds := must(jwt.FormatUserConfig(must(claims.Encode(n.account)), must(key.Seed())))
	return append([]string{"--creds", save(n.t, creds)}, n.certificate...)
}

// selfSigned returns the files of a certificate that serves as authority, server and client.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return save(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		save(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
}

func save(t *testing.T, data []byte) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
