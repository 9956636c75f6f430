package main

import (
	"net/http"
	"testing"

	"github.com/turnkeeper/turnkeeper/internal/testkit/proctest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

func TestForgetErasesOneSession(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, servertest.Options{})
	o := operator{t, service.NATSURL()}
	for _, session := range []string{"chat 1/*", "chat/2", "chat-3"} {
		o.pipe(`{"type":"turn.started","session":"`+session+`","turn":"t"}`, "publish", "-")
	}
	kept := o.run("export", "--session", "chat-3")
	o.fails(exitFailed, "", []string{"forget"}, "the id of a session")
	o.says(o.run("forget", "chat 1/*"), `Erased 1 turn of session "chat 1/*"`)
	o.says(o.run("forget", "chat 1/*"), "has no turn")
	status, body := proctest.At(t, service.NATSURL(), service.HTTPURL(), "").Do(http.MethodDelete, "/v1/sessions/chat%2F2", "", nil)
	if status != http.StatusOK || body != `{"turns":1}`+"\n" {
		t.Errorf("the route answered %d %s", status, body)
	}
	if left := o.run("export"); left != kept {
		t.Errorf("the log holds\n%s", left)
	}
}
