package codexproxy

import (
	"fmt"
	"testing"

	"github.com/turnkeeper/turnkeeper/events"
	ct "github.com/turnkeeper/turnkeeper/internal/testkit/codextest"
	"github.com/turnkeeper/turnkeeper/server/servertest"
)

// A turn need not start with turn/start, nor end with an agent message.
func TestRealCodexRaisesNoFalseAlarmInAnyMode(t *testing.T) {
	const (
		findings = `{"findings":[],"overall_correctness":"patch is correct","overall_explanation":"Fine.","overall_confidence_score":0.9}`
		planning = `"input":[{"type":"text","text":"Go."}],"collaborationMode":{"mode":"plan","settings":{"model":"` + ct.DirectModel + `"}}`
	)
	for _, c := range []struct {
		method, params string
		response       ct.Response
		want           events.Outcome
	}{
		{"review/start", `"target":{"type":"custom","instructions":"Review it."}`, ct.Respond(ct.Say(findings)), events.OutcomeDelivered},
		{"turn/start", planning, ct.Respond(ct.Say("<proposed_plan>\nRun it.\n</proposed_plan>")), events.OutcomeDelivered},
		{"thread/shellCommand", `"command":"true"`, ct.Response{}, events.OutcomeSilent},
		{"thread/goal/set", `"objective":"Run it.","tokenBudget":1`, ct.Response{}, events.OutcomeSilent},
	} {
		t.Run(c.method, func(t *testing.T) {
			codex := ct.Install(t, ct.DirectModel, c.response)
			service := servertest.Start(t, servertest.Options{})
			h := startHost(t, codex.Command(proxyFor(t, service.NATSURL())...))
			h.initialize(true)
			h.say(`{"id":"b","method":"thread/start","params":{}}`)
			thread := idsOf(h.await(`"id":"b"`)).Result.Thread.ID
			h.say(fmt.Sprintf(`{"id":"c","method":%q,"params":{"threadId":%q,%s}}`, c.method, thread, c.params))
			h.await(`"method":"turn/completed"`)
			h.hangUp()
			if turn := onlyTurn(t, service); turn.Outcome != c.want || turn.Attention {
				t.Errorf("the service has %+v", turn)
			}
		})
	}
}
