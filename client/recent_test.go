package client

import "testing"

func TestRecentKeepsWhatIsUsedWithinItsBound(t *testing.T) {
	const used, unused = -1, -2
	var r recent[int]
	r.add(used)
	r.add(unused)
	for i := range 5 * generation {
		if r.add(i); !r.has(used) {
			t.Fatalf("forgot a key in use after %d others", i)
		}
	}
	if r.has(unused) || len(r.young)+len(r.old) > 2*generation {
		t.Errorf("it holds %d keys", len(r.young)+len(r.old))
	}
}
