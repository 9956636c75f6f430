package settlement

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/turnkeeper/turnkeeper/events"
)

// DefaultPolicy returns the built-in policy.
func DefaultPolicy() events.Policy {
	return events.Policy{
		MaxFinalizers: 2, MaxContinues: 1, MaxRetries: 1, MaxUnasked: events.DefaultMaxUnasked, MaxSends: 500,
		PromoteProgress: true, OnStall: events.OnStallAlert,
		StallAfter:      events.Duration(45 * time.Second),
		StatusAfter:     events.Duration(5 * time.Minute),
		ActLimit:        events.Duration(2 * time.Minute),
		IdleLimit:       events.Duration(30 * time.Minute),
		ToolLimit:       events.Duration(time.Hour),
		WorkerToolLimit: events.Duration(6 * time.Hour),
		ResendLimit:     events.Duration(2 * time.Hour),
		WaitLimit:       events.Duration(24 * time.Hour),
		TurnLimit:       events.Duration(48 * time.Hour),
	}
}

// Policies are a default policy and the named ones that a turn may ask for.
// They never change, so they are safe for concurrent use.
type Policies struct {
	base  events.Policy
	named map[string]*events.Policy
	// forAll makes base answer to every name.
	forAll bool
}

// DefaultPolicies returns the built-in default, and no named policy.
func DefaultPolicies() *Policies { return &Policies{base: DefaultPolicy()} }

// Only returns policies that give p to every turn, whatever name it asks for.
func Only(p events.Policy) *Policies { return &Policies{base: p, forAll: true} }

// For returns the policy that a turn names. The empty name is the default.
func (p *Policies) For(name string) (events.Policy, error) {
	policy, err := p.lookup(name)
	if err != nil {
		return events.Policy{}, err
	}
	return *policy, nil
}

func (p *Policies) lookup(name string) (*events.Policy, error) {
	if name == "" || p.forAll {
		return &p.base, nil
	}
	if policy, ok := p.named[name]; ok {
		return policy, nil
	}
	err := events.Errorf(events.ErrUnknownPolicy, "there is no policy %q; add a [policies.NAME] table for it to the file given by --policy", name)
	err.Field = "policy"
	return nil, err
}

// ParsePolicies reads a policy file. Top-level keys set the default, and each
// [policies.NAME] table overrides that. An unknown key is an error.
func ParsePolicies(text []byte) (*Policies, error) {
	file := struct {
		events.Policy
		Policies map[string]toml.Primitive `toml:"policies"`
	}{Policy: DefaultPolicy()}
	meta, err := toml.Decode(string(text), &file)
	if err != nil {
		return nil, err
	}
	if err := check(&file.Policy); err != nil {
		return nil, err
	}
	inheritToolLimit(&file.Policy, DefaultPolicy())
	if kind := meta.Type("policies"); kind != "" && kind != "Hash" {
		return nil, errors.New("policies: write each named policy as a [policies.NAME] table")
	}
	p := &Policies{base: file.Policy, named: map[string]*events.Policy{}}
	for _, name := range slices.Sorted(maps.Keys(file.Policies)) {
		policy := p.base
		err := meta.PrimitiveDecode(file.Policies[name], &policy)
		if err == nil {
			err = check(&policy)
		}
		if err != nil {
			return nil, fmt.Errorf("policy %q: %w", name, err)
		}
		inheritToolLimit(&policy, p.base)
		p.named[name] = &policy
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		var keys []string
		for _, s := range settings(&p.base) {
			keys = append(keys, s.key)
		}
		return nil, fmt.Errorf("unknown key %q; a policy has %s", unknown[0].String(), strings.Join(keys, ", "))
	}
	return p, nil
}

// inheritToolLimit makes a tool_limit that is set alone hold for every attempt.
func inheritToolLimit(p *events.Policy, base events.Policy) {
	if p.ToolLimit != base.ToolLimit && p.WorkerToolLimit == base.WorkerToolLimit {
		p.WorkerToolLimit = p.ToolLimit
	}
}

type setting struct {
	key   string
	value any
}

func settings(p *events.Policy) []setting {
	return []setting{
		{"max_finalizers", p.MaxFinalizers}, {"max_continues", p.MaxContinues},
		{"max_retries", p.MaxRetries}, {"max_unasked", p.MaxUnasked}, {"max_sends", p.MaxSends},
		{"promote_progress", p.PromoteProgress}, {"honor_silence", p.HonorSilence}, {"on_stall", &p.OnStall},
		{"stall_after", p.StallAfter}, {"status_after", p.StatusAfter}, {"act_limit", p.ActLimit}, {"idle_limit", p.IdleLimit},
		{"tool_limit", p.ToolLimit}, {"worker_tool_limit", p.WorkerToolLimit}, {"resend_limit", p.ResendLimit},
		{"wait_limit", p.WaitLimit}, {"turn_limit", p.TurnLimit},
	}
}

// check refuses values that make no sense, and puts on_stall in lower case.
func check(p *events.Policy) error {
	for _, s := range settings(p) {
		var err error
		switch v := s.value.(type) {
		case int:
			if v < 0 {
				err = errors.New("a budget cannot be negative")
			}
		case events.Duration:
			if v < 0 || v == 0 && s.key != "status_after" {
				err = errors.New(`a limit must be longer than zero, such as "45s"`)
			}
		case *events.OnStall:
			*v, err = events.Parse(string(*v), v.Values())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.key, err)
		}
	}
	return nil
}
