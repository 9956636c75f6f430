package projector

import "slices"

// Workers returns the workers whose loss would change the turn now.
func (t *Turn) Workers() []string {
	if a := t.Latest; t.Live() && t.Running() && a.Worker != "" {
		return slices.Clip([]string{a.Worker})
	}
	return nil
}
