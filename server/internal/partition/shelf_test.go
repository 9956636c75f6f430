package partition_test

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/turnkeeper/turnkeeper/store"
)

// fakeShelf fails in each way that JetStream can, and lets other nodes act
// between any two requests of one, as if that one had been paused.
type fakeShelf struct {
	*dice
	volumes map[store.VolumeID]*fakeVolume
	// pause runs before each request.
	pause func()
	// unfenced breaks what the archive relies on, to show that the checks notice.
	unfenced bool
}

type fakeVolume struct {
	labels []store.Label
	data   [][]byte
}

// request fails before or after it takes effect.
func (s *fakeShelf) request(effect func() error) error {
	if s.pause != nil {
		s.pause()
	}
	if s.percent(s.faults / 4) {
		return errTimeout
	}
	if err := effect(); err != nil || !s.percent(s.faults/4) {
		return err
	}
	return errTimeout
}

// on is a request to one volume.
func (s *fakeShelf) on(id store.VolumeID, missing error, effect func(*fakeVolume) error) error {
	return s.request(func() error {
		if s.volumes[id] == nil {
			return missing
		}
		return effect(s.volumes[id])
	})
}

func (s *fakeShelf) List(context.Context) (ids []store.VolumeID, err error) {
	err = s.request(func() error {
		ids = slices.SortedFunc(maps.Keys(s.volumes), func(a, b store.VolumeID) int { return cmp.Compare(a.String(), b.String()) })
		return nil
	})
	return ids, err
}

func (s *fakeShelf) Create(_ context.Context, id store.VolumeID) error {
	return s.request(func() error {
		s.volumes[id] = cmp.Or(s.volumes[id], &fakeVolume{})
		return nil
	})
}

func (s *fakeShelf) Describe(_ context.Context, id store.VolumeID) (c store.Contents, err error) {
	err = s.on(id, store.ErrMissing, func(v *fakeVolume) error {
		c = store.Contents{Labels: slices.Clone(v.labels), Last: uint64(len(v.data))}
		for _, data := range v.data {
			c.Bytes += uint64(len(data))
		}
		return nil
	})
	return c, err
}

func (s *fakeShelf) Append(_ context.Context, id store.VolumeID, label store.Label, data []byte) error {
	return s.on(id, errTimeout, func(v *fakeVolume) error {
		if label.Position != uint64(len(v.data))+1 && !s.unfenced {
			return store.ErrFenced
		}
		v.labels, v.data = append(v.labels, label), append(v.data, slices.Clone(data))
		return nil
	})
}

func (s *fakeShelf) Get(_ context.Context, id store.VolumeID, position uint64, _ bool) (data []byte, err error) {
	err = s.on(id, errTimeout, func(v *fakeVolume) error {
		if position > uint64(len(v.data)) {
			return store.ErrMissing
		}
		data = v.data[position-1]
		return nil
	})
	return data, err
}

func (s *fakeShelf) Finish(_ context.Context, id store.VolumeID) error {
	return s.on(id, errTimeout, func(*fakeVolume) error { return nil })
}

func (s *fakeShelf) Delete(_ context.Context, id store.VolumeID) error {
	return s.request(func() error {
		delete(s.volumes, id)
		return nil
	})
}
