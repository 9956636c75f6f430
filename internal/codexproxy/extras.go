package codexproxy

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
)

const (
	rateLimits = "account/rateLimits/updated"
	rawPrefix  = "rawResponse"
	rawField   = "experimentalRawEvents"
	optOut     = "optOutNotificationMethods"
)

// extras asks Codex for the notifications that the translation needs, and keeps
// from the host those that it would not have got.
type extras struct {
	mu sync.Mutex
	// experimental is the host's own choice. Raw events need it, but making it
	// for the host would change other messages too.
	experimental bool
	optedOut     []string // the host declined these, and the proxy took that back
	addedRaw     bool

	// asking holds the ids of the host's own requests for raw events, and wanted
	// the threads that they made, each with the root of its latest turn.
	asking []string
	wanted map[string]string
}

// object is a JSON object whose values are kept as they were written.
type object map[string]jsontext.Value

func objectOf(data []byte) object {
	var o object
	if json.Unmarshal(data, &o) != nil {
		return nil
	}
	return o
}

// with returns the object with one member set.
func (o object) with(name string, value jsontext.Value) jsontext.Value {
	o[name] = value
	data, _ := json.Marshal(o, json.Deterministic(true), jsontext.PreserveRawStrings(true)) // Every value was read as valid.
	return data
}

// ask returns a line of the host's as Codex is to get it.
func (x *extras) ask(line []byte) []byte {
	method := methodOf(line)
	if method != "initialize" && method != "thread/start" {
		return line
	}
	message := objectOf(line)
	params := objectOf(message["params"])
	if params == nil {
		return line
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	var changed jsontext.Value
	if method == "initialize" {
		changed = x.initialize(params)
	} else {
		changed = x.startThread(string(message["id"]), params)
	}
	if changed == nil {
		return line
	}
	return append(message.with("params", changed), '\n')
}

func (x *extras) initialize(params object) jsontext.Value {
	capabilities := objectOf(params["capabilities"])
	x.experimental = string(capabilities["experimentalApi"]) == "true"
	var declined []string
	if json.Unmarshal(capabilities[optOut], &declined) != nil || !slices.ContainsFunc(declined, needed) {
		return nil
	}
	x.optedOut = slices.Clone(declined)
	rest, _ := json.Marshal(slices.DeleteFunc(declined, needed)) // Strings always encode.
	return params.with("capabilities", capabilities.with(optOut, rest))
}

func needed(method string) bool {
	return strings.HasPrefix(method, "item/") || strings.HasPrefix(method, "turn/") || strings.HasPrefix(method, rawPrefix) ||
		slices.Contains([]string{"thread/tokenUsage/updated", rateLimits, "serverRequest/resolved", "error"}, method)
}

func (x *extras) startThread(id string, params object) jsontext.Value {
	if string(params[rawField]) == "true" {
		x.asking = append(x.asking, id)
		return nil
	}
	if !x.experimental {
		return nil
	}
	x.addedRaw = true
	return params.with(rawField, jsontext.Value("true"))
}

// hides reports whether a line of Codex's is there only because the proxy asked.
func (x *extras) hides(line []byte) bool {
	method := methodOf(line)
	x.mu.Lock()
	defer x.mu.Unlock()
	if method == "" && len(x.asking) > 0 || (method == "turn/started" || method == "thread/closed") && len(x.wanted) > 0 {
		x.follow(method, line)
	}
	if slices.Contains(x.optedOut, method) {
		return idsOf(line).ID == nil // A request cannot be opted out of.
	}
	if !x.addedRaw || !strings.HasPrefix(method, rawPrefix) {
		return false
	}
	if len(x.wanted) == 0 {
		return true
	}
	_, wanted := x.wanted[idsOf(line).Params.ThreadID]
	return !wanted
}

// follow keeps track of the threads whose raw events the host wants. Their
// sub-agents inherit that, and are known by the root of their turns.
func (x *extras) follow(method string, line []byte) {
	ids := idsOf(line)
	thread, root := ids.Params.ThreadID, ids.Params.Turn.RootID
	switch _, wanted := x.wanted[thread]; {
	case method == "":
		if i := slices.Index(x.asking, string(ids.ID)); i >= 0 {
			x.asking = slices.Delete(x.asking, i, i+1)
			if x.wanted == nil {
				x.wanted = map[string]string{}
			}
			x.wanted[ids.Result.Thread.ID] = ""
		}
	case method == "thread/closed":
		delete(x.wanted, thread)
	case wanted || root != "" && slices.Contains(slices.Collect(maps.Values(x.wanted)), root):
		x.wanted[thread] = root
	}
}

type messageIDs struct {
	ID     jsontext.Value `json:"id"`
	Params struct {
		ThreadID string `json:"threadId"`
		Turn     struct {
			RootID string `json:"rootTurnId"`
		} `json:"turn"`
	} `json:"params"`
	Result struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
	} `json:"result"`
}

func idsOf(line []byte) (ids messageIDs) {
	_ = json.Unmarshal(line, &ids, jsonl.Lenient...) // What cannot be read names nothing.
	return ids
}

// methodOf reads no more of a line than it takes to find its method. It returns
// "" for a reply, and for what is not a message.
func methodOf(line []byte) string {
	dec := jsontext.NewDecoder(bytes.NewBuffer(line), jsonl.Lenient...)
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return ""
	}
	for {
		name, err := dec.ReadValue()
		if err != nil || string(name) == `"result"` {
			return ""
		}
		if string(name) == `"method"` {
			if method, err := dec.ReadToken(); err == nil && method.Kind() == '"' {
				return method.String()
			}
			return ""
		}
		if dec.SkipValue() != nil {
			return ""
		}
	}
}
