package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/turnkeeper/turnkeeper/server/servertest"
)

func TestEveryMessageGetsExactlyOnePost(t *testing.T) {
	service := servertest.Start(t, servertest.Options{})
	var out strings.Builder
	if err := chat(service.NATSURL(), []string{"hello", "deploy it", "save my notes", "hmm"}, &out); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"deploy it: The deploy has started.\n",
		"hello: Hello!\n",
		"hmm: Sorry, I could not answer that.\n",
		"save my notes: I saved the file.\n",
	}
	if got := slices.Sorted(strings.Lines(out.String())); !slices.Equal(got, want) {
		t.Errorf("the chat got %q, want %q", got, want)
	}
}
