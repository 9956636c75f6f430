package silence_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/turnkeeper/turnkeeper/internal/silence"
)

func TestTheConformanceTable(t *testing.T) {
	var table struct {
		Closing []struct{ Text, Required, Optional string }
		Preview []struct{ Text, Shows string }
	}
	data, err := os.ReadFile("../../testdata/conformance/silence.json")
	if err == nil {
		err = json.Unmarshal(data, &table)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range table.Closing {
		if got := silence.Visible(row.Text, false); got != row.Required {
			t.Errorf("%q shows %q, want %q", row.Text, got, row.Required)
		}
		if got := silence.Visible(row.Text, true); got != row.Optional {
			t.Errorf("%q shows %q on an optional turn, want %q", row.Text, got, row.Optional)
		}
	}
	for _, row := range table.Preview {
		if got := silence.Preview(row.Text); got != row.Shows {
			t.Errorf("a draft of %q shows %q, want %q", row.Text, got, row.Shows)
		}
	}
}
