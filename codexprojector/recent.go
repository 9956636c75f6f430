package codexprojector

// maxRecent is how many ended turns, idle threads and unanswered requests are
// sure to be remembered, of each.
const maxRecent = 1024

// recent is a map that forgets: it keeps the last maxRecent keys that were
// used, and at most twice as many. The zero value is ready.
type recent[K comparable, V any] struct {
	young, old map[K]*V
}

func (r *recent[K, V]) get(key K) *V {
	if value := r.young[key]; value != nil {
		return value
	}
	value := r.old[key]
	if value != nil {
		r.put(key, value)
	}
	return value
}

func (r *recent[K, V]) put(key K, value *V) {
	if r.young == nil || len(r.young) >= maxRecent {
		r.young, r.old = map[K]*V{}, r.young
	}
	r.young[key] = value
}

func (r *recent[K, V]) remove(key K) {
	delete(r.young, key)
	delete(r.old, key)
}
