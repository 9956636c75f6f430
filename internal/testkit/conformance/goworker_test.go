//go:build unix

package conformance

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/client"
	"github.com/turnkeeper/turnkeeper/events"
)

// serveCommands is the Go client's worker.
func serveCommands(in io.Reader, out io.Writer) {
	say := func(key string, value any) {
		line, _ := json.Marshal(object{key: value})
		fmt.Fprintf(out, "%s\n", line)
	}
	var (
		ctx      = context.Background()
		conn     *nats.Conn
		bot      *client.Bot
		handling sync.WaitGroup
	)
	for commands := json.NewDecoder(in); commands.More(); {
		var c struct {
			Do, NATS, World, Session, ID, Text string
			Optional                           bool
			Bot                                botConfig
		}
		err := commands.Decode(&c)
		switch c.Do {
		case "open":
			conn, err = nats.Connect(c.NATS, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
			if err == nil {
				options := (&goAgent{c.World, c.Bot}).options()
				options.OnAlert = func(d events.Decision) { say("alert", d.Code()) }
				bot, err = client.NewBot(conn, options)
			}
			say("opened", err == nil)
		case "message", "steer":
			handle := bot.Handle
			if c.Do == "steer" {
				handle = bot.Steer
			}
			handling.Go(func() {
				result, err := handle(ctx, client.Input{Session: c.Session, ID: c.ID, Text: c.Text, Optional: c.Optional})
				if err != nil {
					log.Print(err)
				}
				say("result", result)
			})
		case "stop":
			if err := bot.Stop(ctx, c.Session); err != nil {
				log.Print(err)
			}
		case "close":
			err = bot.Close(ctx)
			handling.Wait()
			conn.Close()
			say("closed", err == nil)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

// goAgent is a plain model loop on the world's model, tools and chat.
type goAgent struct {
	world string
	botConfig
}

func (a *goAgent) options() client.BotOptions {
	chat := client.Chat{Limit: a.Limit, Post: func(ctx context.Context, to client.Place, text string) (string, error) {
		return a.chat(ctx, "post", chatMessage{to.Session, "", text})
	}}
	if a.Stream {
		chat.Edit = func(ctx context.Context, to client.Place, receipt, text string) error {
			_, err := a.chat(ctx, "edit", chatMessage{to.Session, receipt, text})
			return err
		}
		chat.Delete = func(ctx context.Context, to client.Place, receipt string) error {
			_, err := a.chat(ctx, "delete", chatMessage{to.Session, receipt, ""})
			return err
		}
	}
	if a.Find {
		chat.Find = func(ctx context.Context, to client.Place, text string) (string, error) {
			return a.chat(ctx, "find", chatMessage{to.Session, "", text})
		}
	}
	return client.BotOptions{
		Runtime: a.Runtime, Chat: chat, Agent: a.run, Mode: a.Mode, Notice: a.Notice, Status: a.Status,
		EditEvery: time.Duration(a.EditEvery) * time.Millisecond,
		Client:    client.Options{ClaimTimeout: time.Duration(a.ClaimTimeout) * time.Millisecond},
	}
}

func (a *goAgent) run(ctx context.Context, run *client.Run) error {
	messages := []object{{"role": "user", "content": run.Input.Text + run.Instruction}}
	for {
		for _, in := range run.Inputs() {
			messages = append(messages, object{"role": "user", "content": in.Text})
		}
		if !run.Next() {
			return nil
		}
		text, calls, err := a.complete(ctx, run, messages)
		if err != nil {
			return err
		}
		run.Responded(client.Response{Text: text, Calls: len(calls)})
		if len(calls) == 0 {
			return nil
		}
		for _, call := range calls {
			messages = append(messages, object{"role": "tool", "content": fmt.Sprint(a.call(run, call))})
		}
	}
}

type toolCall struct {
	Function struct{ Name, Arguments string }
}

func (a *goAgent) call(run *client.Run, call toolCall) error {
	name := call.Function.Name
	if name == "message" {
		var m client.Message
		err := json.Unmarshal([]byte(call.Function.Arguments), &m)
		if err == nil {
			_, err = run.Send(m.Text, m.Final)
		}
		return err
	}
	effect := events.EffectWrite
	if name == "lookup" {
		effect = events.EffectRead
	}
	return run.Tool(name, effect, func(ctx context.Context) error {
		return a.request(ctx, "/tools/"+name, nil, func(*http.Response) error { return nil })
	})
}

func (a *goAgent) complete(ctx context.Context, run *client.Run, messages []object) (text string, calls []toolCall, err error) {
	request := object{"messages": messages, "stream": true}
	if run.Tools {
		request["tools"] = []string{"message", "lookup", "save_note"}
	}
	err = a.request(ctx, "/v1/chat/completions", request, func(resp *http.Response) error {
		if resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode >= 500 {
			return client.Retryable(errors.New(resp.Status))
		} else if resp.StatusCode != http.StatusOK {
			return errors.New(resp.Status)
		}
		lines := bufio.NewScanner(resp.Body)
		for lines.Scan() {
			var chunk struct {
				Choices []struct {
					Delta struct {
						Content string
						Calls   []toolCall `json:"tool_calls"`
					}
				}
			}
			if json.Unmarshal([]byte(strings.TrimPrefix(lines.Text(), "data: ")), &chunk) == nil {
				delta := chunk.Choices[0].Delta
				text, calls = text+delta.Content, append(calls, delta.Calls...)
				run.Stream(delta.Content)
			}
		}
		return lines.Err()
	})
	return text, calls, err
}

func (a *goAgent) chat(ctx context.Context, action string, m chatMessage) (receipt string, err error) {
	var answer chatMessage
	err = a.request(ctx, "/chat/"+action, m, func(resp *http.Response) error {
		switch status := resp.StatusCode; {
		case status == http.StatusOK:
			return json.NewDecoder(resp.Body).Decode(&answer)
		case status == http.StatusTooManyRequests:
			seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
			return client.RetryAfter(errors.New(resp.Status), time.Duration(seconds)*time.Second)
		case status < 500:
			return client.NotSent(errors.New(resp.Status), false)
		default:
			return errors.New(resp.Status)
		}
	})
	return answer.ID, err
}

func (a *goAgent) request(ctx context.Context, path string, body any, read func(*http.Response) error) error {
	data, _ := json.Marshal(body)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.world+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return read(resp)
}
