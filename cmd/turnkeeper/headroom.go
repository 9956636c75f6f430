package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow by this many bytes, within these percentages of what is live.
	headroom               = 32 << 20
	minPercent, maxPercent = 25, 200
)

// keepHeadroom sets how far the heap may grow between collections, until ctx
// ends. It does nothing if GOGC is set.
//
// Go's default lets the heap double. A busy service with few open turns then
// collects more often than it needs to, and one with many takes twice their memory.
func keepHeadroom(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for current := 0; ; {
		// Setting it stops the world, so small changes are let pass.
		metrics.Read(live)
		if wanted := gcPercent(live[0].Value.Uint64()); max(wanted, current) > min(wanted, current)*9/8 {
			debug.SetGCPercent(wanted)
			current = wanted
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func gcPercent(live uint64) int {
	return int(min(max(100*headroom/max(live, 1), minPercent), maxPercent))
}
