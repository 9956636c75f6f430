package projector

import "slices"

// Workers returns the workers whose loss would change the turn now.
func (t *Turn) Workers() []string {
	if !t.Live() {
		return nil
	}
	return t.workers()
}

func (t *Turn) workers() (workers []string) {
	if !t.Open() {
		return nil
	}
	add := func(worker string) {
		if worker != "" && !slices.Contains(workers, worker) {
			workers = append(workers, worker)
		}
	}
	if t.Latest == nil {
		add(t.starter)
	} else if t.Running() || t.WillRetry {
		add(t.Latest.Worker)
	}
	for _, s := range t.delivery.inFlight {
		add(s.worker)
	}
	if s := t.ExpectsPart(); s != nil {
		add(s.worker)
	}
	return workers
}

// loseWorker gives up what a worker had in hand. Settlement ends its attempt.
func (t *Turn) loseWorker(worker string) {
	if s := t.ExpectsPart(); s != nil && s.worker == worker {
		t.dropParts()
	}
	for _, s := range slices.Clone(t.delivery.inFlight) {
		if s.worker == worker {
			t.loseSend(s)
		}
	}
	if t.Latest == nil && t.starter == worker {
		t.starter, t.Orphaned = "", true
	}
	if t.Latest != nil && t.Latest.Worker == worker && t.WillRetry {
		t.WillRetry, t.Latest.Retryable = false, true
	}
	t.restartQuiet()
}
