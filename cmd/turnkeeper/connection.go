package main

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/urfave/cli/v3"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/netconf"
)

const connectionCategory = "NATS connection"

// natsFlags have the names and variables that the nats CLI gives them.
var natsFlags = []struct{ name, variable, usage string }{
	{"nats", "NATS_URL", "`URL` of the NATS server, or several with commas between"},
	{"context", "NATS_CONTEXT", "`NAME` of a context saved by the nats CLI"},
	{"js-domain", "NATS_JS_DOMAIN", "JetStream `DOMAIN` that holds the log"},
	{"token", "NATS_TOKEN", "`TOKEN` to sign in with"},
	{"user", "NATS_USER", "`NAME` to sign in with"},
	{"password", "NATS_PASSWORD", "that user's `PASSWORD`"},
	{"creds", "NATS_CREDS", "credentials `FILE`"},
	{"nkey", "NATS_NKEY", "nkey seed `FILE`"},
	{"tlscert", "NATS_CERT", "client certificate `FILE`"},
	{"tlskey", "NATS_KEY", "that certificate's key `FILE`"},
	{"tlsca", "NATS_CA", "`FILE` of the authority that signed the server's certificate"},
}

// connectionFlags are the flags of every command that talks to NATS.
func connectionFlags() []cli.Flag {
	var flags []cli.Flag
	for _, f := range natsFlags {
		flags = append(flags, &cli.StringFlag{
			Name: f.name, Usage: f.usage, Sources: cli.EnvVars(f.variable), Category: connectionCategory,
			HideDefault: true, // Help must not show a secret from the environment.
		})
	}
	return append(flags, &cli.StringFlag{
		Name: "prefix", Usage: "`PREFIX` of the service's subjects", Value: string(events.DefaultSubjects),
		Sources: cli.EnvVars("TURNKEEPER_PREFIX"), Category: connectionCategory,
		Validator: netconf.CheckPrefix,
	})
}

// connect dials the server that the connection flags name.
func connect(cmd *cli.Command, options ...nats.Option) (*nats.Conn, error) {
	return natsConfig(cmd).Connect(cmd.FullName(), options...)
}

// withNATS runs use on a connection. NATS never answers a request that it
// forbids, so a refusal closes the connection rather than let use wait it out.
func withNATS(cmd *cli.Command, use func(*nats.Conn) error, options ...nats.Option) error {
	return withJetStream(cmd, func(conn *nats.Conn, _ string) error { return use(conn) }, options...)
}

// withJetStream is withNATS that also gives the domain that the flags or the context name.
func withJetStream(cmd *cli.Command, use func(conn *nats.Conn, domain string) error, options ...nats.Option) error {
	var refusal atomic.Pointer[error]
	conn, domain, err := natsConfig(cmd).Dial(cmd.FullName(), append(options, nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) {
		if !errors.Is(err, nats.ErrPermissionViolation) {
			warn(cmd, err.Error())
		} else if refusal.CompareAndSwap(nil, &err) {
			conn.Close()
		}
	}))...)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = use(conn, domain); err != nil && refusal.Load() != nil {
		return fmt.Errorf("%w; check --prefix, or sign in as a NATS user who may run %s", *refusal.Load(), cmd.Name)
	}
	return err
}

// natsFlagsGiven names the connection flags that the command line sets. A shell
// often has their variables set for other commands, so those count for less.
func natsFlagsGiven(cmd *cli.Command) (names []string) {
	for _, f := range natsFlags {
		if cmd.String(f.name) != os.Getenv(f.variable) {
			names = append(names, f.name)
		}
	}
	return names
}

// namesNATS reports whether a flag or a variable names a server.
func namesNATS(cmd *cli.Command) bool { return cmd.String("nats") != "" || cmd.String("context") != "" }

func natsConfig(cmd *cli.Command) netconf.NATS {
	return netconf.NATS{
		URL: cmd.String("nats"), Context: cmd.String("context"), Domain: cmd.String("js-domain"),
		User: cmd.String("user"), Password: cmd.String("password"), Token: cmd.String("token"),
		Creds: cmd.String("creds"), NKey: cmd.String("nkey"),
		Cert: cmd.String("tlscert"), Key: cmd.String("tlskey"), CA: cmd.String("tlsca"),
	}
}

func subjects(cmd *cli.Command) events.Subjects { return events.Subjects(cmd.String("prefix")) }
