package codexhost

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/turnkeeper/turnkeeper/events"
)

// thread is what Codex says of one.
type thread struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// threadName is how a later host finds a session's thread. Codex keeps it, so the
// host needs no store of its own.
func (h *Host) threadName(session string) string {
	return "Turnkeeper [" + events.EscapeToken(h.opts.Client.Runtime) + " " + events.EscapeToken(session) + "]"
}

// findThread returns the id of a session's latest thread, or "" if it has none.
func (h *Host) findThread(ctx context.Context, session string) (string, error) {
	name := h.threadName(session)
	var found struct {
		Data []thread `json:"data"`
	}
	err := h.codex.call(ctx, "thread/list", object{"searchTerm": name, "modelProviders": []string{}, "useStateDbOnly": true}, &found)
	for _, t := range found.Data {
		if t.Name == name {
			return t.ID, nil
		}
	}
	return "", err
}

// openedThread is the result of thread/start and thread/resume.
type openedThread struct {
	Thread thread `json:"thread"`
	Model  string `json:"model"`
	Latest struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	} `json:"initialTurnsPage"`
}

// openThread resumes the session's thread or starts one, unless it is open.
func (h *Host) openThread(ctx context.Context, s *session) error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.thread != "" {
		return nil
	}
	opened, err := h.resumeThread(ctx, s.name)
	if ctx.Err() != nil || errors.Is(err, ErrCodexExited) {
		return cmp.Or(err, ctx.Err())
	}
	h.warn(err) // An answer without the history is better than none.
	named := opened.Thread.ID != ""
	if !named {
		params := h.threadParams(object{
			"dynamicTools": append([]any{messageTool(h.opts.MessageTool)}, h.opts.Tools...), "experimentalRawEvents": true,
		})
		if err := h.codex.call(ctx, "thread/start", params, &opened); err != nil {
			return err
		}
		// An ephemeral thread takes no name.
		named = h.codex.call(ctx, "thread/name/set", object{"threadId": opened.Thread.ID, "name": h.threadName(s.name)}, nil) == nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.thread, s.model, s.named = opened.Thread.ID, opened.Model, named
	if len(opened.Latest.Data) > 0 {
		s.lastTurn = opened.Latest.Data[0].ID
	}
	h.threads[s.thread] = s
	return nil
}

func (h *Host) resumeThread(ctx context.Context, session string) (opened openedThread, err error) {
	id, err := h.findThread(ctx, session)
	if id == "" {
		return opened, err
	}
	params := h.threadParams(object{"threadId": id, "excludeTurns": true, "initialTurnsPage": object{"limit": 1}})
	err = h.codex.call(ctx, "thread/resume", params, &opened)
	return opened, err
}

// threadParams adds the caller's parameters to the host's own.
func (h *Host) threadParams(own object) object {
	params := object{}
	maps.Copy(params, h.opts.Thread)
	maps.Copy(params, own)
	return params
}

// threadHas reports whether the thread's latest turn began with an input.
func (h *Host) threadHas(ctx context.Context, s *session, input string) bool {
	var page struct {
		Data []struct {
			Items []struct {
				ClientID string `json:"clientId"`
			} `json:"items"`
		} `json:"data"`
	}
	h.warn(h.codex.call(ctx, "thread/turns/list", object{"threadId": s.thread, "limit": 1}, &page))
	return len(page.Data) > 0 && len(page.Data[0].Items) > 0 && page.Data[0].Items[0].ClientID == input
}
