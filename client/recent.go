package client

// generation is how many keys a recent set is sure to remember.
const generation = 1 << 14

// recent is a set of bounded size that forgets the keys not used for longest.
// The zero value is empty.
type recent[K comparable] struct {
	young, old map[K]bool
}

// has reports whether key is in the set. Asking counts as a use.
func (r *recent[K]) has(key K) bool {
	if r.old[key] {
		delete(r.old, key)
		r.add(key)
	}
	return r.young[key]
}

func (r *recent[K]) add(key K) {
	if r.young == nil || len(r.young) == generation {
		r.young, r.old = map[K]bool{}, r.young
	}
	r.young[key] = true
}

func (r *recent[K]) remove(key K) {
	delete(r.young, key)
	delete(r.old, key)
}
