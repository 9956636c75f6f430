package tests_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// go mod tidy lists in a user's go.sum what the tests of an imported package need.
func TestTheClientsOwnTestsNeedNoModuleThatItDoesNotLink(t *testing.T) {
	list := func(args ...string) []string {
		out, err := exec.Command("go", append([]string{"list", "-deps", "-f"}, args...)...).Output()
		must(t, err)
		return slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
	}
	const modules, ours = "{{with .Module}}{{.Path}}{{end}}", "{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}"
	for _, pkg := range []string{"..", "../codexhost"} {
		linked := list(modules, pkg)
		tested := list(append([]string{modules, "-test"}, list(ours, pkg)...)...)
		if !slices.Equal(linked, tested) {
			t.Errorf("%s links %q, but its tests need %q", pkg, linked, tested)
		}
	}
}
