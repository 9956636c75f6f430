//go:build faults && linux

package faults

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
)

// An image file holds only what its file system has written out, so a copy of
// it is the disk as a power cut would leave it.
func TestPowerCutLosesNothing(t *testing.T) {
	image, afterCut := filepath.Join(t.TempDir(), "disk"), filepath.Join(t.TempDir(), "disk")
	command(t, "truncate", "-s", "512M", image)
	command(t, "mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", image)
	// The long commit interval keeps the journal from syncing on the service's behalf.
	disk := mount(t, "-o", "loop,commit=300", image)
	service := proctest.Serve(t, "--data", filepath.Join(disk, "data"))
	load := startLoad(t, service.Connect(), 32)
	for range sized(2, 20) {
		load.progress()
	}
	unsynced := filepath.Join(disk, "unsynced")
	service.Kill()
	if err := os.WriteFile(unsynced, []byte("only in memory"), 0o600); err != nil {
		t.Fatal(err)
	}
	command(t, "cp", "--sparse=always", image, afterCut)
	command(t, "umount", disk)
	command(t, "mount", "-o", "loop", afterCut, disk)
	if kept, _ := os.ReadFile(unsynced); len(kept) > 0 {
		t.Fatal("the cut kept a write that was never synced, so it proves nothing")
	}
	service.Restart()
	load.progress()
	load.verify()
}

func TestFullDiskRefusesThenRecovers(t *testing.T) {
	disk := mount(t, "-t", "tmpfs", "-o", "size=128m", "tmpfs")
	service := proctest.Serve(t, "--data", filepath.Join(disk, "data"))
	conn := service.Connect()
	load := startLoad(t, conn, 8)
	load.progress()

	// The second time, the service also dies while the disk is full.
	for _, crash := range []bool{false, true} {
		filler := filepath.Join(disk, "filler")
		if err := os.WriteFile(filler, make([]byte, 128<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("fill the disk: %v", err)
		}
		awaitUnavailable(t, conn)
		awaitReadiness(t, service, http.StatusServiceUnavailable)
		if crash {
			service.Kill()
		}
		freed := time.Now()
		if err := os.Remove(filler); err != nil {
			t.Fatal(err)
		}
		if crash {
			service.Restart()
		}
		load.progress()
		t.Logf("writes resumed %v after space was freed", time.Since(freed).Round(time.Millisecond))
		awaitReadiness(t, service, http.StatusOK)
	}
	load.verify()
}

func awaitUnavailable(t *testing.T, conn *nats.Conn) {
	t.Helper()
	proctest.Eventually(t, func() error {
		msg, err := conn.Request(subjects.Submit("s"), newTurn(), proctest.Patience)
		if err == nil {
			err = refusalOf(msg)
		}
		if !errors.Is(err, events.ErrUnavailable) {
			return fmt.Errorf("a full disk answers %w, want unavailable", err)
		}
		return nil
	})
}

func awaitReadiness(t *testing.T, service *proctest.Process, status int) {
	t.Helper()
	proctest.Eventually(t, func() error {
		if got, body := service.Get("/readyz"); got != status {
			return fmt.Errorf("/readyz answers %d %s, want %d", got, body, status)
		}
		return nil
	})
}

// mount returns a new folder with a file system on it, or skips the test where
// mounting is not allowed.
func mount(t *testing.T, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	if out, err := exec.Command("mount", append(args, dir)...).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a disk here: %v: %s", err, out)
	}
	t.Cleanup(func() { command(t, "umount", dir) })
	return dir
}

func command(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", strings.Join(args, " "), err, out)
	}
}
