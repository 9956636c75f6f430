package webhook

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/turnkeeper/turnkeeper/events"
	"github.com/turnkeeper/turnkeeper/internal/view/terminal"
)

// Format is the kind of body that a receiver takes.
type Format string

// The values of Format.
const (
	JSON    Format = "json" // the decision itself
	Slack   Format = "slack"
	Discord Format = "discord"
)

// Values lists every Format.
func (Format) Values() []Format { return []Format{JSON, Slack, Discord} }

// The paths are matched too, so that a proxy in front of either is known.
var (
	slackPath   = regexp.MustCompile(`^/services/T\w+/B\w+/[^/]+/?$`)
	discordPath = regexp.MustCompile(`^/api(/v\d+)?/webhooks/\d+/[^/]+(/slack)?/?$`)
)

func formatOf(u *url.URL) Format {
	switch host := strings.ToLower(u.Hostname()); {
	case host == "hooks.slack.com" || host == "hooks.slack-gov.com" || slackPath.MatchString(u.Path):
		return Slack
	case discordPath.MatchString(u.Path):
		return Discord
	default:
		return JSON
	}
}

// A dialect is how one chat service marks up a message.
type dialect struct {
	// plain makes a sentence show as it is, and inCode does so inside backticks.
	plain, inCode *strings.Replacer
	link          func(label, address string) string
	body          func(text string) any
}

// discordNoEmbeds is the message flag that turns off previews of links.
const discordNoEmbeds = 1 << 2

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

var dialects = map[Format]dialect{
	Slack: {
		plain: slackEscapes, inCode: slackEscapes,
		link: func(label, address string) string { return "<" + slackEscapes.Replace(address) + "|" + label + ">" },
		body: func(text string) any {
			return map[string]any{"text": text, "unfurl_links": false, "unfurl_media": false}
		},
	},
	Discord: {
		plain:  strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "`", "\\`", "|", `\|`, "[", `\[`, "<", `\<`),
		inCode: strings.NewReplacer(),
		link:   func(label, address string) string { return "[" + label + "](<" + address + ">)" },
		body: func(text string) any {
			return map[string]any{"content": text, "allowed_mentions": map[string]any{"parse": []string{}}, "flags": discordNoEmbeds}
		},
	},
}

// maxShownID is how many bytes of an id a message shows. Its link has the whole.
const maxShownID = 80

// code shows an id as text. Neither service can escape a backtick within code,
// so that is spelt out, as control characters are.
func (d dialect) code(id string) string {
	shown := strings.ReplaceAll(terminal.Safe(id), "`", `\x60`)
	if len(shown) > maxShownID {
		shown = events.Clip(shown, maxShownID) + "…"
	}
	return "`" + d.inCode.Replace(shown) + "`"
}
