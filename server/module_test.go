package server_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// outsideModule unpacks an archive into a module outside the checkout, and returns
// a way to run go there. It pins what ours does, so it downloads nothing.
func outsideModule(t *testing.T, name string) (goCommand func(args ...string) string) {
	const ours = "github.com/turnkeeper/turnkeeper"
	dir := t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	archive, err := txtar.ParseFile(filepath.Join("testdata", name))
	check(err)
	checkout, err := filepath.Abs("..")
	check(err)
	for _, file := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(checkout, file))
		check(err)
		archive.Files = append(archive.Files, txtar.File{Name: file, Data: data})
	}
	check(txtar.Write(archive, dir))
	goCommand = func(args ...string) string {
		t.Helper()
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		return string(out)
	}
	goCommand("mod", "edit", "-module=example.com/user", "-require="+ours+"@v0.0.0", "-replace="+ours+"="+checkout)
	return goCommand
}

func TestAnotherModuleEmbedsTheServiceAndTestsAgainstIt(t *testing.T) {
	if out := outsideModule(t, "embedder.txtar")("test", "-vet=off", "-count=1", "-v", "./..."); strings.Count(out, "--- PASS") != 2 {
		t.Error(out)
	}
}

func TestTheExamplesOfTheLastReleaseStillWork(t *testing.T) {
	goCommand := outsideModule(t, "examples-0.1.0.txtar")
	goCommand("build", "./...")
	s := servertest.Start(t, servertest.Options{})
	t.Setenv("NATS_URL", s.NATSURL())
	out := goCommand("run", "./runtime", "hello", "deploy it", "save my notes", "hmm")
	for _, post := range []string{"Hello!", "The deploy has started.", "I saved the file.", "Sorry, I could not answer that."} {
		if strings.Count(out, post) != 1 {
			t.Errorf("want %q once in:\n%s", post, out)
		}
	}
}
