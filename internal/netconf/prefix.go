package netconf

import (
	"fmt"
	"regexp"

	"github.com/nats-io/nats.go"

	"github.com/turnkeeper/turnkeeper/events"
)

var prefixForm = regexp.MustCompile(`^[A-Za-z0-9][\w-]*(\.[\w-]+)*$`)

// CheckPrefix refuses a prefix that cannot begin the names of subjects and streams.
func CheckPrefix(prefix string) error {
	if !prefixForm.MatchString(prefix) {
		return fmt.Errorf("a prefix is letters, digits, - and _, with dots between its parts, such as %s.staging", events.DefaultSubjects)
	}
	return nil
}

// ServiceInbox puts a connection's inboxes under the service's prefix, out of reach
// of clients that may subscribe to _INBOX.>. The service's NATS user has no others.
func ServiceInbox(subjects events.Subjects) nats.Option {
	return nats.CustomInboxPrefix(string(subjects) + ".inbox")
}
