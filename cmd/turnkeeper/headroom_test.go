package main

import "testing"

func TestRoomShrinksAsTheHeapGrows(t *testing.T) {
	for live, want := range map[uint64]int{0: maxPercent, headroom: 100, 2 * headroom: 50, 1 << 40: minPercent} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d bytes live: got %d%%, want %d%%", live, got, want)
		}
	}
}
