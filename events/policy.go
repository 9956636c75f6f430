package events

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Policy holds the budgets and time limits of a turn. It is recorded when the
// turn starts, so a later edit changes neither open turns nor history.
type Policy struct {
	MaxFinalizers int `json:"max_finalizers" toml:"max_finalizers"`
	MaxContinues  int `json:"max_continues" toml:"max_continues"`
	MaxRetries    int `json:"max_retries" toml:"max_retries"`
	MaxUnasked    int `json:"max_unasked" toml:"max_unasked"`
	MaxSends      int `json:"max_sends" toml:"max_sends"`

	PromoteProgress bool    `json:"promote_progress" toml:"promote_progress"`
	HonorSilence    bool    `json:"honor_silence" toml:"honor_silence"`
	OnStall         OnStall `json:"on_stall" toml:"on_stall"`

	StallAfter      Duration `json:"stall_after" toml:"stall_after"`
	StatusAfter     Duration `json:"status_after" toml:"status_after"`
	ActLimit        Duration `json:"act_limit" toml:"act_limit"`
	IdleLimit       Duration `json:"idle_limit" toml:"idle_limit"`
	ToolLimit       Duration `json:"tool_limit" toml:"tool_limit"`
	WorkerToolLimit Duration `json:"worker_tool_limit" toml:"worker_tool_limit"`
	ResendLimit     Duration `json:"resend_limit" toml:"resend_limit"`
	WaitLimit       Duration `json:"wait_limit" toml:"wait_limit"`
	TurnLimit       Duration `json:"turn_limit" toml:"turn_limit"`
}

// DefaultMaxUnasked is the built-in budget of runs that no decision asked for.
const DefaultMaxUnasked = 5

// UnmarshalJSONFrom also reads a policy of log format 1. Of the keys that it
// lacks, a limit of zero is off, but a budget of zero would refuse every run.
func (p *Policy) UnmarshalJSONFrom(from *jsontext.Decoder) error {
	type plain Policy
	*p = Policy{MaxUnasked: DefaultMaxUnasked}
	return json.UnmarshalDecode(from, (*plain)(p))
}

// OnStall says what follows a stall.
type OnStall string

// The values of OnStall.
const (
	OnStallAlert  OnStall = "alert"
	OnStallResume OnStall = "resume" // alert, cancel the attempt and continue
)

// Values lists every OnStall.
func (OnStall) Values() []OnStall { return []OnStall{OnStallAlert, OnStallResume} }

// Duration is a [time.Duration] that is written as text, such as "45s".
type Duration time.Duration

// String returns the duration as Go writes it.
func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ToLower(string(text)))
	*d = Duration(parsed)
	return err
}
