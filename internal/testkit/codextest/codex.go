// Package codextest gives tests a Codex app-server: the real one with a scripted
// model, or one that plays a recording back and needs only Go.
package codextest

import (
	_ "embed"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for anything.
const Patience = time.Minute

// binaryVariable names the real Codex. Without it the tests that need one are skipped.
const binaryVariable = "TURNKEEPER_TEST_CODEX"

// The models that Codex offers tools to directly, and through code cells.
const (
	DirectModel = "gpt-5.5"
	CodeModel   = "gpt-6.2-sol"
)

//go:embed config.toml
var config string

// Real is an installed Codex with a fresh home and a scripted model.
type Real struct {
	*Model
	// Workspace is its working folder, and Home its own.
	Workspace, Home string
	// Args start its app-server, and Env is the whole of its environment.
	Args, Env []string
}

// Install sets up the real Codex, or skips the test. It refuses to where Codex
// could reach a network.
func Install(t *testing.T, model string, script ...Response) *Real {
	t.Helper()
	binary := os.Getenv(binaryVariable)
	if binary == "" {
		t.Skip("needs the real Codex; run .ci/codex")
	}
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the network interface %s is up; run Codex with only loopback, as .ci/codex does", i.Name)
		}
	}

	// Codex keeps no helper programs in a home that is inside its TMPDIR.
	root := t.TempDir()
	r := &Real{Model: serveModel(t, script), Workspace: filepath.Join(root, "workspace"), Home: filepath.Join(root, "home")}
	temp := filepath.Join(root, "temp")
	for _, dir := range []string{r.Workspace, r.Home, temp} {
		must(t, os.Mkdir(dir, 0o700))
	}
	filled := strings.NewReplacer("{{model}}", model, "{{url}}", r.url).Replace(config)
	must(t, os.WriteFile(filepath.Join(r.Home, "config.toml"), []byte(filled), 0o600))
	r.Args = []string{binary, "app-server", "--strict-config"}
	r.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + root, "TMPDIR=" + temp, "CODEX_HOME=" + r.Home}
	return r
}

// Command runs the app-server, behind the words of a wrapper if there are any.
func (r *Real) Command(wrapper ...string) *exec.Cmd {
	args := slices.Concat(wrapper, r.Args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Dir = r.Env, r.Workspace
	return cmd
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
