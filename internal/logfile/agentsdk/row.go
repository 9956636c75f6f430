package agentsdk

import (
	"cmp"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/loose"
)

// row holds all that is read of any line. Where a field comes in two spellings,
// the first is a session file's and the second the stream's.
type row struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	UUID    string `json:"uuid"`

	FileSession   string      `json:"sessionId"`
	StreamSession string      `json:"session_id"`
	Timestamp     loose.Value `json:"timestamp"`
	WrittenAt     loose.Value `json:"written_at"`
	Sidechain     bool        `json:"isSidechain"`
	Agent         string      `json:"agentId"`
	ParentCall    string      `json:"parent_tool_use_id"`
	Entrypoint    string      `json:"entrypoint"`

	Message message `json:"message"`

	// A user row.
	PromptID       string      `json:"promptId"`
	Meta           bool        `json:"isMeta"`
	Synthetic      bool        `json:"isSynthetic"`
	CompactSummary bool        `json:"isCompactSummary"`
	FileResult     loose.Value `json:"toolUseResult"`
	StreamResult   loose.Value `json:"tool_use_result"`
	Origin         struct {
		Kind string `json:"kind"`
	} `json:"origin"`

	// An assistant row.
	RequestID   string      `json:"requestId"`
	FileError   bool        `json:"isApiErrorMessage"`
	StreamError loose.Value `json:"error"`

	QuerySource string `json:"querySource"`
	Attachment  struct {
		Type   string      `json:"type"`
		Prompt loose.Value `json:"prompt"`
	} `json:"attachment"`
	Event struct {
		Type    string  `json:"type"`
		Message message `json:"message"`
		Delta   struct {
			Stop string `json:"stop_reason"`
		} `json:"delta"`
		Usage usage `json:"usage"`
	} `json:"event"`

	// The end of a background task.
	TaskID string `json:"task_id"`
	Status string `json:"status"`

	// A result.
	IsError        bool        `json:"is_error"`
	Result         loose.Value `json:"result"`
	Requests       loose.Value `json:"num_turns"`
	TerminalReason string      `json:"terminal_reason"`
}

func (r *row) session() string { return cmp.Or(r.FileSession, r.StreamSession) }

// inStream tells the two kinds of file apart. A session file's row may have both ids.
func (r *row) inStream() bool { return r.FileSession == "" && r.StreamSession != "" }

type message struct {
	ID      string  `json:"id"`
	Model   string  `json:"model"`
	Stop    string  `json:"stop_reason"`
	Usage   usage   `json:"usage"`
	Content content `json:"content"`
}

type usage struct {
	Input        loose.Value `json:"input_tokens"`
	CacheWritten loose.Value `json:"cache_creation_input_tokens"`
	CacheRead    loose.Value `json:"cache_read_input_tokens"`
	Output       loose.Value `json:"output_tokens"`
}

// over returns the larger counts, since each row of a response has the counts so far.
func (u *usage) over(known events.Usage) events.Usage {
	input := min(u.Input.Count()+u.CacheWritten.Count()+u.CacheRead.Count(), math.MaxInt32)
	return events.Usage{InputTokens: max(input, known.InputTokens), OutputTokens: max(u.Output.Count(), known.OutputTokens)}
}

// content is a list of blocks. A plain string counts as one block of text.
type content []block

type block struct {
	Type    string      `json:"type"`
	Text    loose.Value `json:"text"`
	ID      string      `json:"id"`
	Name    string      `json:"name"`
	Input   loose.Value `json:"input"`
	Call    string      `json:"tool_use_id"`
	Content loose.Value `json:"content"`
	IsError bool        `json:"is_error"`
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (c *content) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '[' {
		return json.UnmarshalDecode(dec, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return (*c)[0].Text.UnmarshalJSONFrom(dec)
}

// text returns the text blocks as one text.
func (c content) text() string {
	var texts []string
	for i := range c {
		if c[i].Type == "text" {
			texts = append(texts, c[i].Text.Text())
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

// How the SDK begins the user rows that no person wrote.
const (
	nudgeText        = "[Your previous response had no visible output"
	interruptText    = "[Request interrupted by user"
	rejectionText    = "The user doesn't want to"
	notificationText = "<task-notification>"
)

var (
	// localTexts begin what a person at a terminal runs without the model, and what that prints.
	localTexts = []string{"<command-", "<local-command-", "<bash-", "<user-memory-input>"}
	// machineTexts begin the prompts that hooks, other agents and background tasks send.
	machineTexts = []string{notificationText, "<teammate-message", "<bash-notification>", "<agent-notification>", "Stop hook feedback:"}
)

func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// element returns the content of the first <name> element in a text.
func element(text, name string) string {
	_, rest, _ := strings.Cut(text, "<"+name+">")
	inside, _, _ := strings.Cut(rest, "<")
	return inside
}

func clipID(id string) string { return events.Clip(id, events.MaxIDBytes) }
