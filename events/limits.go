package events

import (
	"strings"
	"time"
)

// Limits on input. Anything past one is refused.
const (
	MaxRequestBytes = 512 << 10
	// MaxImportBytes has room for what the log adds to the largest request.
	MaxImportBytes = MaxRequestBytes + 64<<10
	MaxTextBytes   = 256 << 10
	// MaxMetaDepth keeps an event readable inside the pages that wrap it.
	MaxMetaDepth = 100
	// MaxIDBytes also bounds names, and the keys and values of labels.
	MaxIDBytes = 256
	MaxLabels  = 32
	MaxParts   = 1000
	// MaxTurnEvents never refuses a claim, or an event that ends something.
	MaxTurnEvents = 100_000
)

// Limits on queries.
const (
	DefaultPage   = 50
	MaxPage       = 1000
	MaxStreamWait = 30 * time.Second
)

// Clip cuts text to at most limit bytes, between characters. Adapters use it on
// what another program recorded, which cannot be asked to send less.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}
